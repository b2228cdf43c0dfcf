// Boehm GC's finalizers. The collector decides which are due; they run here, on the program's own
// threads, from its calls to allocate or collect.
#include <algorithm>
#include <utility>

#include "libauto/boehm/drop_in.h"
#include "libauto/os/at_scope_exit.h"

namespace libauto::boehm {

using Notifier = void (*)();
extern "C" {
extern int GC_finalize_on_demand;
extern Notifier GC_finalizer_notifier;
}

namespace {

using Finalizer = auto_private_finalizer_t;
using format::FinalizerOrder;

std::atomic<Word> g_notified_collection{0};

// A finalizer that allocates should not start the next one inside itself. But it may also leave by
// longjmp, which we do not see. A later call from no deeper on the stack shows that it has. If all
// calls come from deeper, we go on once collections have passed, and wait twice as long each time.
// So a finalizer that really is running gets only a few others nested in it.
struct Run {
  Address frame;  // 0 if the thread is not running finalizers.
  Word collection;
  unsigned depth;
};
[[gnu::tls_model("initial-exec")]] thread_local Run g_run{};

bool seems_inside_finalizer() {
  constexpr unsigned kDeepest = 32;
  return g_run.frame != 0 &&
         peek(GC_gc_no) - g_run.collection < Word{1} << std::min(g_run.depth, kDeepest);
}

int run_finalizers(Address frame) {
  const Run outer = std::exchange(g_run, {frame, peek(GC_gc_no), g_run.depth + 1});
  const AtScopeExit at_end([&] { g_run = outer; });
  return static_cast<int>(auto_zone_run_finalizers(zone()));
}

void set_finalizer(FinalizerOrder order, void* block, Finalizer function, void* data,
                   Finalizer* old_function, void** old_data) {
  if (old_function != nullptr) *old_function = nullptr;
  if (old_data != nullptr) *old_data = nullptr;
  // Programs register GC_base(this), which is null for an object outside the heap.
  if (GC_find_leak != 0 || !auto_zone_is_valid_pointer(zone(), block)) return;
  auto_private_set_finalizer(zone(), block, function, data, order, old_function, old_data);
}

}  // namespace

void forget_running_finalizer() {
  if (std::exchange(g_run, {}).frame != 0) auto_private_finalizer_was_left();
}

[[gnu::noinline]] void attend_to_finalizers() {
  const Address frame = address_of(__builtin_frame_address(0));
  if (frame >= g_run.frame) forget_running_finalizer();
  if (!has_chores()) return;
  if (peek(GC_finalize_on_demand) == 0) {
    if (!seems_inside_finalizer()) run_finalizers(frame);
  } else if (const Notifier notifier = peek(GC_finalizer_notifier)) {
    const Word collection = peek(GC_gc_no);
    if (g_notified_collection != collection &&
        g_notified_collection.exchange(collection) != collection) {
      notifier();
    }
  }
}

extern "C" {

void GC_register_finalizer(void* block, Finalizer function, void* data, Finalizer* old_function,
                           void** old_data) {
  set_finalizer(FinalizerOrder::kOrdered, block, function, data, old_function, old_data);
}

void GC_register_finalizer_ignore_self(void* block, Finalizer function, void* data,
                                       Finalizer* old_function, void** old_data) {
  set_finalizer(FinalizerOrder::kOrderedIgnoringSelf, block, function, data, old_function,
                old_data);
}

void GC_register_finalizer_no_order(void* block, Finalizer function, void* data,
                                    Finalizer* old_function, void** old_data) {
  set_finalizer(FinalizerOrder::kUnordered, block, function, data, old_function, old_data);
}

void GC_register_finalizer_unreachable(void* block, Finalizer function, void* data,
                                       Finalizer* old_function, void** old_data) {
  set_finalizer(FinalizerOrder::kAfterUnordered, block, function, data, old_function, old_data);
}

// A block of the debugging allocator has no header, so these have no pointer to adjust.
using Registration = void(void* block, Finalizer, void* data, Finalizer*, void** old_data);
[[gnu::alias("GC_register_finalizer")]] Registration GC_debug_register_finalizer;
[[gnu::alias(
    "GC_register_finalizer_ignore_self")]] Registration GC_debug_register_finalizer_ignore_self;
[[gnu::alias("GC_register_finalizer_no_order")]] Registration GC_debug_register_finalizer_no_order;
[[gnu::alias(
    "GC_register_finalizer_unreachable")]] Registration GC_debug_register_finalizer_unreachable;

int GC_invoke_finalizers() { return run_finalizers(address_of(__builtin_frame_address(0))); }
int GC_should_invoke_finalizers() { return g_zone.load() != nullptr && has_chores(); }

// A finalizer may register another.
void GC_finalize_all() {
  while (auto_private_make_all_finalizers_due(zone()) != 0) GC_invoke_finalizers();
}

int GC_finalize_on_demand = 0;
void GC_set_finalize_on_demand(int on_demand) { poke(GC_finalize_on_demand, on_demand); }
int GC_get_finalize_on_demand() { return peek(GC_finalize_on_demand); }

Notifier GC_finalizer_notifier = nullptr;
void GC_set_finalizer_notifier(Notifier notifier) { poke(GC_finalizer_notifier, notifier); }
Notifier GC_get_finalizer_notifier() { return peek(GC_finalizer_notifier); }

}  // extern "C"
}  // namespace libauto::boehm
