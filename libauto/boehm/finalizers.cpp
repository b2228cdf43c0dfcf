// Boehm GC's finalizers and disappearing links. The collector decides which finalizers are due;
// they run here, on the program's own threads, from its calls to allocate or collect.
#include <cstdint>

#include "libauto/boehm/drop_in.h"

namespace libauto::boehm {
namespace {

using Finalizer = auto_private_finalizer_t;
using Notifier = void (*)();
using format::FinalizerOrder;

std::atomic<int> g_on_demand{0};
std::atomic<Notifier> g_notifier{nullptr};
std::atomic<std::size_t> g_notified_collection{0};

// A finalizer that allocates must not start the next one inside itself.
class Finalizing {
 public:
  Finalizing() { ++depth_; }
  Finalizing(const Finalizing&) = delete;
  Finalizing& operator=(const Finalizing&) = delete;
  ~Finalizing() { --depth_; }
  static bool on_this_thread() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
};

int run_finalizers() {
  const Finalizing finalizing;
  return static_cast<int>(auto_zone_run_finalizers(zone()));
}

void set_finalizer(FinalizerOrder order, void* block, Finalizer function, void* data,
                   Finalizer* old_function, void** old_data) {
  if (old_function != nullptr) *old_function = nullptr;
  if (old_data != nullptr) *old_data = nullptr;
  // Programs register GC_base(this), which is null for an object outside the heap.
  if (!auto_zone_is_valid_pointer(zone(), block)) return;
  auto_private_set_finalizer(zone(), block, function, data, order, old_function, old_data);
}

bool is_link(void** slot) {
  return slot != nullptr && reinterpret_cast<std::uintptr_t>(slot) % sizeof(void*) == 0;
}

}  // namespace

void attend_to_finalizers() {
  if (!has_chores() || Finalizing::on_this_thread()) return;
  if (g_on_demand == 0) {
    run_finalizers();
  } else if (const Notifier notifier = g_notifier) {
    const std::size_t collection = figures().collections;
    if (g_notified_collection.exchange(collection) != collection) notifier();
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

int GC_invoke_finalizers() { return run_finalizers(); }
int GC_should_invoke_finalizers() { return g_zone.load() != nullptr && has_chores(); }
void GC_set_finalize_on_demand(int on_demand) { g_on_demand = on_demand; }
int GC_get_finalize_on_demand() { return g_on_demand; }
void GC_set_finalizer_notifier(Notifier notifier) { g_notifier = notifier; }
Notifier GC_get_finalizer_notifier() { return g_notifier; }

int GC_general_register_disappearing_link(void** slot, const void* block) {
  if (!is_link(slot) || block == nullptr) {
    auto_fatal("GC_general_register_disappearing_link(%p, %p): needs an aligned slot and a block",
               static_cast<void*>(slot), block);
  }
  return auto_private_set_disappearing_link(zone(), slot, block) ? kDuplicate : kSuccess;
}

// The slot is cleared when the block that holds it dies, so that its finalizer does not see it.
int GC_register_disappearing_link(void** slot) {
  return GC_general_register_disappearing_link(slot, auto_zone_base_pointer(zone(), slot));
}

int GC_unregister_disappearing_link(void** slot) {
  return is_link(slot) && auto_private_set_disappearing_link(zone(), slot, nullptr);
}

}  // extern "C"
}  // namespace libauto::boehm
