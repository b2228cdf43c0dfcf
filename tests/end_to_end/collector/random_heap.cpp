// Builds a seeded random heap in three zones, with every kind of block, reference and root, and
// prints what it did, a fact a line. After its first stop it collects, and prints what survived.
//
// The threads that are still there at the stop never see a pointer but those that they are to hold.
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "auto_zone.h"
#include "libauto/api/runtime_support.h"
#include "tests/programs/stop_here.h"

namespace {

constexpr int kZones = 3;  // The first is plain; the last has a fiber, and so no local blocks.
constexpr int kSharedBlocks = 360;
constexpr int kLocalBlocks = 12;
constexpr int kHolders = 4;
constexpr std::size_t kStackBytes = 256 << 10;

enum Kind { kConservative, kAllPointers, kUnscanned, kLayout, kClassless, kKindCount };
constexpr const char* kKindNames[] = {"conservative", "all_pointers", "unscanned", "layout",
                                      "conservative"};
constexpr auto_memory_type_t kTypes[] = {AUTO_MEMORY_SCANNED, AUTO_MEMORY_ALL_POINTERS,
                                         AUTO_MEMORY_UNSCANNED, AUTO_OBJECT_SCANNED,
                                         AUTO_OBJECT_SCANNED};

struct Block {
  uintptr_t hidden;
  std::size_t size;
  int zone;
  Kind kind;

  char* address() const { return static_cast<char*>(unhide(hidden)); }
};

auto_zone_t* zones[kZones];
Block blocks[kSharedBlocks + kHolders * kLocalBlocks];
int block_count;
unsigned seed;
int settled;
char class_word, owners[6];
pthread_key_t key;
void* volatile scanned_globals[8];
thread_local void* volatile thread_variable;

int below(std::size_t limit) { return static_cast<int>(rand_r(&seed) % limit); }

Block& add_block(int zone, bool retained) {
  const std::size_t sizes[] = {16, 32, 32, 48, 64, 112, 400, 3000};
  const std::size_t size = retained && below(60) == 0 ? 40000 : sizes[below(8)];
  const auto kind = static_cast<Kind>(below(2) == 0 ? 0 : below(kKindCount));
  void* block = auto_zone_allocate_object(zones[zone], size, kTypes[kind], retained, true);
  if (kind == kLayout) *static_cast<void**>(block) = &class_word;
  blocks[block_count] = {hide(block), auto_zone_size(zones[zone], block), zone, kind};
  printf("block %p %zu %d %s\n", block, blocks[block_count].size, zone, kKindNames[kind]);
  return blocks[block_count++];
}

// Returns a pointer to the block. A third of these point into its middle.
void* pointer_into(const Block& block) {
  return block.address() + (below(3) == 0 ? below(block.size) : 0);
}

const Block& any_block() { return blocks[below(kSharedBlocks)]; }

const Block& block_in(int zone) {
  for (;;) {
    if (const Block& block = any_block(); block.zone == zone) return block;
  }
}

const Block& block_mostly_in(int zone) { return below(8) == 0 ? any_block() : block_in(zone); }

void link(const Block& from, const Block& to) {
  const int first = from.kind == kLayout || from.kind == kClassless ? 1 : 0;
  const std::size_t words = from.size / 8;
  const int word = first + below((words > 10 && below(4) != 0 ? 10 : words) - first);
  void* value = pointer_into(to);
  auto_zone_set_write_barrier(zones[from.zone], from.address() + 8 * word, value);
  printf("store %p %d %p\n", from.address(), 8 * word, value);
}

// `zone_bits` has a bit for each zone whose collections scan the slot.
void report_root(const char* kind, const volatile void* slot, const void* value, int zone_bits) {
  printf("root %s %p %p %d\n", kind, const_cast<void*>(slot), value, zone_bits);
}

[[gnu::noinline]] void fill_slot(const char* kind, void* volatile* slot, int zone, int zone_bits) {
  *slot = pointer_into(block_mostly_in(zone));
  report_root(kind, slot, *slot, zone_bits);
}

void add_table_roots(int zone) {
  auto_zone_t* handle = zones[zone];
  auto** slots = static_cast<void**>(calloc(8, sizeof(void*)));
  for (int i = 0; i < 2; ++i) {
    auto_zone_add_root(handle, &slots[i], pointer_into(block_in(zone)));
    report_root("global", &slots[i], slots[i], 1 << zone);
  }
  auto_zone_add_root(handle, &slots[2], pointer_into(block_in(zone)));
  auto_zone_remove_root(handle, &slots[2]);
  auto_private_add_root_range(handle, &slots[3], &slots[5]);
  fill_slot("global", &slots[4], zone, 1 << zone);
  fill_slot("global", &slots[5], zone, 0);
  auto_assign_weak_reference(handle, block_in(zone).address(), const_cast<const void**>(&slots[6]),
                             nullptr);

  void* value = pointer_into(block_in(zone));
  auto_zone_set_associative_ref(handle, &owners[zone], &key, value);
  report_root("association", &owners[zone], value, 1 << zone);

  // The finalizer's own block is retained, or all that it reaches would outlive the collection.
  const Block& retained = add_block(zone, true);
  report_root("retained", nullptr, retained.address(), 1 << zone);
  link(retained, block_in(zone));
  void* data = block_in(zone).address();
  auto_private_set_finalizer(
      handle, retained.address(), [](void*, void*) {}, data,
      libauto::format::FinalizerOrder::kUnordered, nullptr, nullptr);
  report_root("finalizer", nullptr, data, 1 << zone);
}

void collect_all(auto_collection_mode_t mode) {
  for (auto_zone_t* zone : zones) auto_collect(zone, mode | AUTO_COLLECT_SYNCHRONOUS, nullptr);
}

void* build(void*) {
  for (auto_zone_t* zone : zones) {
    auto_zone_register_thread(zone);
    // This layout scans words 1, 2 and 5, and all from 6 on. It is longer than some blocks.
    auto_zone_register_class(zone, &class_word, "Laid", (const unsigned char*)"\x12\x21", nullptr);
  }
  for (int i = 0; i < kSharedBlocks; ++i) {
    const Block& block = add_block(i % kZones, true);
    if (i < kSharedBlocks / 2)
      auto_zone_allocate_object(zones[block.zone], block.size, AUTO_MEMORY_SCANNED, false, true);
    // This collection makes the first half of the blocks old, with holes between them. The second
    // half fills some of the holes.
    if (i == kSharedBlocks / 2) collect_all(AUTO_COLLECT_FULL_COLLECTION);
  }
  for (auto_zone_t* zone : zones) auto_collector_disable(zone);
  for (int i = 0; i < kSharedBlocks * 2; ++i) {
    const Block& from = any_block();
    link(from, block_mostly_in(from.zone));
  }
  for (uintptr_t number = 1; number <= kSharedBlocks / 8; ++number) {
    const Block& owner = any_block();
    void* value = pointer_into(block_in(owner.zone));
    auto_zone_set_associative_ref(zones[owner.zone], owner.address(),
                                  reinterpret_cast<void*>(number), value);
    printf("association %p %#lx %p\n", owner.address(), number, value);
  }
  for (int i = 0; i < kSharedBlocks; ++i)
    auto_zone_release(zones[blocks[i].zone], blocks[i].address());
  for (int zone = 0; zone < kZones; ++zone) add_table_roots(zone);
  for (int i = 0; i < 4; ++i) fill_slot("global", &scanned_globals[i], i % 2, 1);
  return nullptr;
}

[[noreturn, gnu::noinline]] void settle() {
  scrub_stack();
  __atomic_add_fetch(&settled, 1, __ATOMIC_SEQ_CST);
  for (;;) pause();
}

thread_local int own_zones;

[[gnu::noinline]] void make_local_blocks(void* volatile* slot) {
  const Block* first = &blocks[block_count];
  for (int i = 0; i < kLocalBlocks - kZones; ++i) {
    const Block& block = add_block(1, false);
    link(block, i % 2 == 0 ? block_in(1) : first[below(i)]);
    if (i != 0) link(block, first[i - 1]);
  }
  *slot = blocks[block_count - 2].address();
  report_root("stack", slot, *slot, own_zones);
}

[[gnu::noinline]] void fill_thread_storage() {
  fill_slot("thread_storage", &thread_variable, 0, own_zones & 1);
  void* value = pointer_into(block_mostly_in(0));
  pthread_setspecific(key, value);
  report_root("thread_storage", nullptr, value, own_zones & 1);
}

void hold_on_another_stack() {
  void* volatile slot = nullptr;
  fill_slot("stack", &slot, 2, own_zones);
  settle();
}

ucontext_t *fiber_context, *thread_context;

void hold_on_suspended_fiber() {
  void* volatile slot = nullptr;
  fill_slot("stack", &slot, 2, 1 << 2);
  scrub_stack();
  swapcontext(fiber_context, thread_context);
}

void run_on_fiber(void (*run)()) {
  fiber_context = static_cast<ucontext_t*>(calloc(2, sizeof(ucontext_t)));
  thread_context = fiber_context + 1;
  getcontext(fiber_context);
  fiber_context->uc_stack = {.ss_sp = calloc(1, kStackBytes), .ss_size = kStackBytes};
  auto_zone_register_stack(zones[2], fiber_context->uc_stack.ss_sp, kStackBytes);
  makecontext(fiber_context, run, 0);
  swapcontext(thread_context, fiber_context);
}

void run_on_alternate_stack() {
  const stack_t stack{.ss_sp = calloc(1, kStackBytes), .ss_size = kStackBytes};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = [](int) { hold_on_another_stack(); };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGALRM, &action, nullptr);
  raise(SIGALRM);
}

void* hold(void* argument) {
  constexpr int kZonesOfHolders[kHolders] = {0b011, 0b110, 0b101, 0b100};
  const auto number = reinterpret_cast<uintptr_t>(argument);
  own_zones = kZonesOfHolders[number];
  for (int zone = 0; zone < kZones; ++zone) {
    if ((own_zones >> zone & 1) != 0) auto_zone_register_thread(zones[zone]);
  }
  void* volatile slots[kZones + 1] = {};
  for (int zone = 0; zone < kZones; ++zone) fill_slot("stack", &slots[zone], zone, own_zones);
  if ((own_zones & 2) != 0) make_local_blocks(&slots[kZones]);
  fill_thread_storage();
  scrub_stack();
  if (number == 1) run_on_fiber(hold_on_suspended_fiber);
  if (number == 2) run_on_alternate_stack();
  if (number == 3) run_on_fiber(hold_on_another_stack);
  settle();
}

// We give each thread a stack of its own. glibc would reuse a finished thread's stack, with its
// stale pointers.
pthread_t start(void* (*run)(void*), uintptr_t argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, calloc(1, kStackBytes), kStackBytes);
  pthread_t thread;
  if (pthread_create(&thread, &attributes, run, reinterpret_cast<void*>(argument)) != 0) abort();
  return thread;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  seed = static_cast<unsigned>(atoi(argv[1]));
  pthread_key_create(&key, nullptr);
  zones[0] = auto_zone_create_with_flags("plain", AUTO_ZONE_PLAIN_STORES);
  zones[1] = auto_zone_create("barriered");
  zones[2] = auto_zone_create("with fibers");
  pthread_join(start(build, 0), nullptr);
  for (int number = 0; number < kHolders; ++number) {
    start(hold, number);
    while (__atomic_load_n(&settled, __ATOMIC_SEQ_CST) <= number) usleep(1000);
  }
  fflush(stdout);
  stop_here();

  for (auto_zone_t* zone : zones) auto_collector_reenable(zone);
  collect_all(AUTO_COLLECT_EXHAUSTIVE_COLLECTION);
  for (int i = 0; i < block_count; ++i) {
    void* address = blocks[i].address();
    if (auto_zone_is_valid_pointer(zones[blocks[i].zone], address))
      printf("survivor %p\n", address);
  }
  fflush(stdout);
  stop_here();
  return 0;
}
