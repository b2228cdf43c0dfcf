// The calls of libauto_inspect.so, on heaps whose right answers are known by construction.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <span>
#include <thread>
#include <tuple>

#include "auto_gdb_interface.h"
#include "tests/programs/stop_here.h"

namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// Tests keep addresses hidden, so that their own frames are not roots.
using Hidden = std::uintptr_t;
// A reference's kind, address, offset and retain count.
using Entry = std::tuple<unsigned, Hidden, std::intptr_t, unsigned>;
using Entries = std::vector<Entry>;

constexpr unsigned kGlobal = 0, kStack = 1, kObject = 2, kBytes = 3, kAssociation = 4,
                   kRegister = 5;
const char kClassWord[] = "class";
const unsigned char kSecondWordOnly[] = {0x11, 0x20, 0};

auto_zone_t* zone() {
  static auto_zone_t* const the_zone = [] {
    auto_zone_t* made = auto_zone_create("inspected");
    auto_collector_disable(made);
    auto_zone_register_class(made, kClassWord, "Laid", kSecondWordOnly, nullptr);
    return made;
  }();
  return the_zone;
}

void** words(Hidden block) { return static_cast<void**>(unhide(block)); }
void* key(std::intptr_t number) { return reinterpret_cast<void*>(number); }

[[gnu::noinline]] Hidden make(auto_memory_type_t type = AUTO_MEMORY_SCANNED, bool retained = false,
                              std::size_t size = 32) {
  return hide(auto_zone_allocate_object(zone(), size, type, retained, true));
}
[[gnu::noinline]] Hidden make_with_layout(bool retained) {
  const Hidden block = make(AUTO_OBJECT_SCANNED, retained);
  words(block)[0] = const_cast<char*>(kClassWord);
  return block;
}
[[gnu::noinline]] void link(Hidden from, int word, Hidden to) {
  auto_zone_set_write_barrier(zone(), words(from) + word, unhide(to));
}
[[gnu::noinline]] void add_root(void** slot, Hidden block) {
  auto_zone_add_root(zone(), slot, unhide(block));
}
[[gnu::noinline]] void associate(Hidden owner, std::intptr_t number, Hidden value) {
  auto_zone_set_associative_ref(zone(), unhide(owner), key(number), unhide(value));
}
[[gnu::noinline]] void weakly(const void** slot, Hidden block,
                              auto_weak_callback_block_t* callback) {
  auto_assign_weak_reference(zone(), unhide(block), slot, callback);
}

Entries entries_of(const auto_memory_reference_list_t* list) {
  Entries entries;
  for (const auto_memory_reference_t& entry : std::span(&list->references[0], list->count)) {
    entries.emplace_back(entry.kind, hide(entry.address), entry.offset, entry.retainCount);
  }
  return entries;
}

// Calls `question` with `r12` in that register and nothing in the others that a call preserves:
// what a compiler leaves there differs from build to build.
extern "C" void* ask(auto_zone_t* zone, Hidden block, void* stack_base, void* question, Hidden r12);
asm(".pushsection .text\n"
    "ask: .irp r,rbx,rbp,r12,r13,r14,r15,rax; push %\\r; xor %\\r, %\\r; .endr\n"
    "not %rsi; not %r8; xchg %r8, %r12; call *%rcx\n"
    ".irp r,rcx,r15,r14,r13,r12,rbp,rbx; pop %\\r; .endr; ret\n"
    ".popsection");

Entries references(Hidden block, void* stack_base, auto_zone_t* of = zone(),
                   Hidden r12 = hide(nullptr)) {
  auto* list = static_cast<auto_memory_reference_list_t*>(
      ask(of, block, stack_base, reinterpret_cast<void*>(auto_gdb_enumerate_references), r12));
  Entries entries = entries_of(list);
  auto_gdb_free(list);
  return entries;
}

std::vector<Entries> roots(Hidden block, void* stack_base) {
  auto* list = static_cast<auto_root_list_t*>(ask(
      zone(), block, stack_base, reinterpret_cast<void*>(auto_gdb_enumerate_roots), hide(nullptr)));
  std::vector<Entries> paths;
  auto_memory_reference_list_t* path = list->roots;
  for (unsigned i = 0; i < list->count; ++i, path = auto_gdb_next_root(path)) {
    paths.push_back(entries_of(path));
  }
  auto_gdb_free(list);
  return paths;
}

#define ABOVE_THIS_FRAME __builtin_frame_address(0)

TEST(InProcessReferences, NameEverySlotOfEveryKindOnce) {
  static void* global;
  static void* static_owner;
  static const void* weak;
  const Hidden target = make();
  const Hidden plain = make(AUTO_MEMORY_SCANNED, true);
  const Hidden laid = make_with_layout(true);
  const Hidden dead = make();
  const Hidden unscanned = make(AUTO_MEMORY_UNSCANNED, true);
  add_root(&global, target);
  link(plain, 0, target);
  link(plain, 3, target - 8);  // Interior.
  link(laid, 1, target);
  link(laid, 2, target);  // Skipped by the layout.
  link(dead, 0, target);
  link(unscanned, 0, target);
  associate(plain, 7, target);
  associate(hide(&static_owner), 9, target);
  weakly(&weak, target, nullptr);

  EXPECT_THAT(references(target, ABOVE_THIS_FRAME),
              UnorderedElementsAre(Entry{kGlobal, hide(&global), 0, 0}, Entry{kBytes, plain, 0, 1},
                                   Entry{kBytes, plain, 24, 1}, Entry{kObject, laid, 8, 1},
                                   Entry{kAssociation, plain, 7, 1},
                                   Entry{kAssociation, hide(&static_owner), 9, 0}));

  std::vector<std::pair<Hidden, std::intptr_t>> recorded;
  const auto record = [](auto_zone_t*, void* context, auto_reference_t reference) {
    static_cast<decltype(recorded)*>(context)->emplace_back(~reference.referrer_base,
                                                            reference.referrer_offset);
  };
  auto_enumerate_references(zone(), unhide(target), record, ABOVE_THIS_FRAME, &recorded);
  EXPECT_EQ(recorded.size(), 6U);
  EXPECT_THAT(recorded, Contains(std::pair{laid, 8}));
}

TEST(InProcessRoots, GiveAShortestPathFromEachWithTheRetainedTargetLast) {
  static void* global;
  const Hidden target = make(AUTO_OBJECT_SCANNED, true);
  const Hidden first = make();
  const Hidden detour = make();
  const Hidden retained = make(AUTO_MEMORY_SCANNED, true);
  add_root(&global, first);
  link(first, 0, detour);
  link(detour, 0, target);
  link(first, 2, target);
  link(retained, 1, target);

  const Entry end{kObject, target, 0, 1};
  const Entries from_global{{kGlobal, hide(&global), 0, 0}, {kBytes, first, 16, 0}, end};
  const Entries from_retained{{kBytes, retained, 8, 1}, end};
  const auto paths = roots(target, ABOVE_THIS_FRAME);
  ASSERT_THAT(paths, UnorderedElementsAre(from_global, from_retained, Entries{end}));
  EXPECT_EQ(paths.back(), Entries{end});
}

TEST(InProcessRoots, FallBackOnLocalHoldersOnlyWithoutARoot) {
  static void* global;
  const Hidden target = make();
  const Hidden inner = make();
  const Hidden outer = make();
  EXPECT_THAT(roots(target, ABOVE_THIS_FRAME), IsEmpty());
  link(outer, 1, inner);
  link(inner, 2, target);
  link(inner, 3, outer);
  EXPECT_THAT(
      roots(target, ABOVE_THIS_FRAME),
      ElementsAre(Entries{{kBytes, outer, 8, 0}, {kBytes, inner, 16, 0}, {kBytes, target, 0, 0}}));
  add_root(&global, target);
  EXPECT_THAT(roots(target, ABOVE_THIS_FRAME),
              ElementsAre(Entries{{kGlobal, hide(&global), 0, 0}, {kBytes, target, 0, 0}}));
}

// On a thread of its own, whose stack has no history.
template <typename Work>
void on_fresh_thread(Work work) {
  std::thread([&] {
    auto_zone_register_thread(zone());
    work();
  }).join();
}

TEST(InProcessReferences, LeaveOutTheCallsOwnArgumentsAndFramesButNotTheCallersRegisters) {
  auto* const plain = auto_zone_create_with_flags("scans our data too", AUTO_ZONE_PLAIN_STORES);
  auto_collector_disable(plain);
  Hidden target = 0;
  on_fresh_thread([&] {
    auto_zone_register_thread(plain);
    for (int i = 0; i < 3; ++i) {
      target = hide(auto_zone_allocate_object(plain, 48, AUTO_MEMORY_SCANNED, false, true));
    }
    scrub_stack();
  });
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT(references(target, nullptr, plain), IsEmpty()) << round;
  }
  const Entries entries = references(target, nullptr, plain, target);
  ASSERT_EQ(entries.size(), 1U);
  const auto [kind, name, thread, count] = entries[0];
  EXPECT_EQ(kind, kRegister);
  EXPECT_STREQ(static_cast<const char*>(unhide(name)), "r12");
  EXPECT_EQ(thread, gettid());
}

TEST(InProcessReferences, FindStackSlotsFromTheStackBaseUp) {
  const Hidden target = make();
  void* volatile slots[2] = {unhide(target), unhide(target)};
  const auto slots_found = [&](void* stack_base) {
    std::vector<const volatile void*> found;
    for (const auto& [kind, end, offset, count] : references(target, stack_base)) {
      if (kind != kStack) continue;
      EXPECT_LT(offset, 0);
      const char* slot = static_cast<char*>(unhide(end)) + offset;
      if (slot == (const volatile void*)&slots[0] || slot == (const volatile void*)&slots[1])
        found.push_back(slot);
    }
    return found;
  };
  EXPECT_THAT(slots_found(nullptr), UnorderedElementsAre(&slots[0], &slots[1]));
  EXPECT_THAT(slots_found(const_cast<void**>(&slots[1])), ElementsAre(&slots[1]));
}

TEST(InProcessCalls, AnswerNothingForWhatIsNoBlockOfTheZone) {
  const Hidden block = make(AUTO_MEMORY_SCANNED, true);
  auto* const other_zone = auto_zone_create("other");
  const Hidden foreign = hide(auto_zone_malloc(other_zone, 16));
  for (const Hidden address : {hide(nullptr), block - 8, hide(kClassWord), foreign}) {
    EXPECT_THAT(roots(address, nullptr), IsEmpty());
    EXPECT_THAT(references(address, nullptr), IsEmpty());
  }
  EXPECT_EQ(auto_gdb_enumerate_roots(nullptr, unhide(block), nullptr), nullptr);
  EXPECT_EQ(auto_gdb_enumerate_references(nullptr, unhide(block), nullptr), nullptr);
  auto_gdb_free(nullptr);
}

TEST(InProcessCalls, WorkOnAThreadThatIsNotRegistered) {
  const Hidden target = make(AUTO_MEMORY_SCANNED, true);
  std::thread([&] {
    EXPECT_THAT(roots(target, nullptr), Contains(Entries{{kBytes, target, 0, 1}}));
  }).join();
}

TEST(InProcessReferences, UseLayoutsThatOnlyACallbackKnows) {
  static const char kOtherClassWord[] = "other class";
  auto_collection_parameters(zone())->layout_for_address = [](auto_zone_t*, void*) {
    return +kSecondWordOnly;
  };
  const Hidden target = make();
  const Hidden holder = make(AUTO_OBJECT_SCANNED, true);
  words(holder)[0] = const_cast<char*>(kOtherClassWord);
  link(holder, 1, target);
  link(holder, 2, target);
  EXPECT_THAT(references(target, ABOVE_THIS_FRAME), ElementsAre(Entry{kObject, holder, 8, 1}));
}

TEST(InProcessCalls, TellLocalBlocksAndRootSlots) {
  static void* global;
  static void* empty;
  const Hidden block = make();
  EXPECT_TRUE(gdb_is_local(unhide(block)));
  EXPECT_FALSE(gdb_is_root(zone(), &global));
  add_root(&global, block);
  add_root(&empty, hide(nullptr));
  EXPECT_FALSE(gdb_is_local(unhide(block)));
  EXPECT_FALSE(gdb_is_local(&global));
  EXPECT_TRUE(gdb_is_root(zone(), &global));
  EXPECT_TRUE(gdb_is_root(nullptr, &empty));
  EXPECT_FALSE(gdb_is_root(auto_zone_create("other"), &global));
}

TEST(InProcessCalls, LeaveNoTraceOfTheirClone) {
  static volatile std::sig_atomic_t signals;
  std::signal(SIGCHLD, [](int) { signals = 1; });
  pthread_atfork([] { signals = 1; }, nullptr, nullptr);
  const Hidden block = make();
  errno = EDOM;
  gdb_is_local(unhide(block));
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(signals, 0);
  EXPECT_EQ(waitpid(-1, nullptr, __WALL | WNOHANG), -1);
}

TEST(InProcessScanExact, VisitsEveryScannedWordEvenNull) {
  const auto scan = [](Hidden block) {
    std::vector<std::pair<unsigned long, void*>> seen;
    const auto visit = [](void*, unsigned long offset, void* word, void* context) {
      static_cast<decltype(seen)*>(context)->emplace_back(offset, word);
    };
    auto_zone_scan_exact(zone(), unhide(block), visit, &seen);
    return seen;
  };
  using testing::Key;
  const Hidden laid = make_with_layout(false);
  link(laid, 1, laid);
  EXPECT_THAT(scan(laid), ElementsAre(std::pair{8UL, unhide(laid)}));
  EXPECT_THAT(scan(make()), ElementsAre(Key(0), Key(8), Key(16), Key(24)));
  const Hidden with_tail = make(AUTO_OBJECT_SCANNED, false, 48);
  words(with_tail)[0] = const_cast<char*>(kClassWord);
  EXPECT_THAT(scan(with_tail), ElementsAre(Key(8), Key(32), Key(40)));
  const Hidden shorter_than_layout = make(AUTO_OBJECT_SCANNED, false, 16);
  words(shorter_than_layout)[0] = const_cast<char*>(kClassWord);
  EXPECT_THAT(scan(shorter_than_layout), ElementsAre(Key(8)));
  EXPECT_THAT(scan(make(AUTO_MEMORY_UNSCANNED)), IsEmpty());
  EXPECT_THAT(scan(laid - 8), IsEmpty());
}

// What callbacks saw, in memory that is there beforehand: they must not call malloc.
using Sighting = std::array<std::uintptr_t, 5>;
struct Sightings : std::vector<Sighting> {
  Sightings() { reserve(1 << 16); }
  static void add(void* context, const Sighting& sighting) {
    static_cast<Sightings*>(context)->push_back(sighting);
  }
};
bool holds(auto_address_range_t range, const void* address) {
  return range.begin <= address && address < range.end;
}

TEST(InProcessVisit, ReportsAllOfAZoneInFieldOrder) {
  static void* global;
  static const void* weak;
  static auto_weak_callback_block_t callback{nullptr, [](void*, void*) {}};
  static const void* on_stack;
  auto* const visited = auto_zone_create("visited");
  make();  // In another zone.
  void* local = auto_zone_allocate_object(visited, 48, AUTO_MEMORY_ALL_POINTERS, false, true);
  void* shared = auto_zone_allocate_object(visited, 16, AUTO_OBJECT_UNSCANNED, true, true);
  auto_zone_retain(visited, shared);
  auto_zone_add_root(visited, &global, shared);
  auto_assign_weak_reference(visited, shared, &weak, &callback);
  auto_zone_set_associative_ref(visited, shared, key(5), shared);
  on_stack = __builtin_frame_address(0);

  Sightings seen;
  auto_zone_visitor_t visitor{
      sizeof visitor,
      [](pthread_t thread, auto_address_range_t stack, auto_address_range_t registers, void* to) {
        Sightings::add(to, {'t', thread, holds(stack, on_stack), registers.begin < registers.end});
      },
      [](const void* block, size_t size, auto_memory_type_t type, uint32_t count,
         boolean_t is_local, void* to) {
        Sightings::add(to, {is_local ? 'l' + 0UL : 'n', hide(block), size, type + 0UL, count});
      },
      [](const void** slot, void* to) {
        Sightings::add(to, {'r', hide(slot)});
      },
      [](const void* value, void* const* slot, auto_weak_callback_block_t* called, void* to) {
        Sightings::add(to, {'w', hide(value), hide(slot), hide(called)});
      },
      [](const void* owner, const void* its_key, const void* value, void* to) {
        Sightings::add(to, {'a', hide(owner), hide(its_key), hide(value)});
      },
      &seen};
  auto_zone_visit(visited, &visitor);
  const auto either_node =
      testing::AnyOf(Sighting{'l', hide(local), 48, AUTO_MEMORY_ALL_POINTERS, 0},
                     Sighting{'n', hide(shared), 16, AUTO_OBJECT_UNSCANNED, 2});
  ASSERT_THAT(seen, ElementsAre(Sighting{'t', pthread_self(), 1, 1}, either_node, either_node,
                                Sighting{'r', hide(&global)},
                                Sighting{'w', hide(shared), hide(&weak), hide(&callback)},
                                Sighting{'a', hide(shared), hide(key(5)), hide(shared)}));
  EXPECT_NE(seen[1], seen[2]);

  seen.clear();
  auto_zone_dump(
      visited,
      [](const void* base, unsigned long bytes, void* to) {
        Sightings::add(to, {'s', hide(base) - hide(on_stack) < bytes});
      },
      [](const void*, unsigned long bytes, void* to) {
        Sightings::add(to, {'g', bytes != 0});
      },
      nullptr,
      [](const void** slot, void* to) {
        Sightings::add(to, {'r', hide(slot)});
      },
      [](const void* block, unsigned long size, unsigned type, unsigned long count, void* to) {
        Sightings::add(to, {'n', hide(block), size, type, count});
      },
      [](const void** slot, const void* value, void* to) {
        Sightings::add(to, {'w', hide(slot), hide(value)});
      },
      &seen);
  EXPECT_THAT(seen,
              UnorderedElementsAre(Sighting{'s', 1}, Sighting{'g', 1}, Sighting{'r', hide(&global)},
                                   Sighting{'n', hide(local), 48, AUTO_MEMORY_ALL_POINTERS, 0},
                                   Sighting{'n', hide(shared), 16, AUTO_OBJECT_UNSCANNED, 2},
                                   Sighting{'w', hide(&weak), hide(shared)}));
}

// Spends its time inside malloc, in the one arena that every thread then shares.
class MallocHog {
 public:
  MallocHog() {
    mallopt(M_ARENA_MAX, 1);
    thread_ = std::thread([this] {
      auto_zone_register_thread(zone());
      while (!done_) {
        void* volatile memory = std::malloc(5000);
        std::free(memory);
        ++rounds;
      }
    });
    while (rounds == 0) std::this_thread::yield();
  }
  ~MallocHog() {
    done_ = true;
    thread_.join();
  }

  std::atomic<long> rounds = 0;

 private:
  std::atomic<bool> done_ = false;
  std::thread thread_;
};

TEST(InProcessCalls, WorkWhileAnotherThreadIsInMallocAndVisitKeepsItStill) {
  const Hidden target = make(AUTO_MEMORY_SCANNED, true);
  struct Watch {
    MallocHog hog;
    int threads = 0;
    bool moved = false;
  } watch;
  auto_zone_visitor_t visitor{.version = sizeof visitor, .context = &watch};
  visitor.visit_thread = [](pthread_t, auto_address_range_t, auto_address_range_t, void* context) {
    auto& watched = *static_cast<Watch*>(context);
    const long before = watched.hog.rounds;
    usleep(2000);
    watched.moved |= watched.hog.rounds != before;
    ++watched.threads;
  };
  for (int round = 0; round < 8; ++round) {
    EXPECT_THAT(roots(target, nullptr), Contains(Entries{{kBytes, target, 0, 1}}));
    auto_zone_visit(zone(), &visitor);
  }
  EXPECT_EQ(watch.threads, 16);
  EXPECT_FALSE(watch.moved);
}

TEST(InProcessCalls, GiveUpWhenAThreadCannotBeStoppedAndWorkAfterwards) {
  const Hidden target = make(AUTO_MEMORY_SCANNED, true);
  std::atomic<int> step = 0;
  std::thread deaf([&] {
    auto_zone_register_thread(zone());
    const std::uint64_t all = ~0ULL;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, nullptr, sizeof all);
    step = 1;
    while (step != 2) usleep(1000);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, nullptr, sizeof all);
  });
  while (step != 1) usleep(1000);
  testing::internal::CaptureStderr();
  EXPECT_EQ(auto_gdb_enumerate_roots(zone(), unhide(target), nullptr), nullptr);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("gc roots"));
  step = 2;
  deaf.join();
  EXPECT_THAT(roots(target, nullptr), Contains(Entries{{kBytes, target, 0, 1}}));
}

}  // namespace
