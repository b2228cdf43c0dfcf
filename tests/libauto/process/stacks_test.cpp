// Roots in unusual places: fibers, alternate signal stacks and thread storage. And small stacks.
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include "tests/libauto/process/busy_threads.h"
#include "tests/libauto/process/plugin.h"
#include "tests/programs/small_stack.h"

namespace zone_test {
namespace {

// With a guard page on each side, so that a scan that strays is a crash.
class GuardedStack {
 public:
  static constexpr std::size_t kBytes = 256 << 10;

  GuardedStack() { mprotect(base(), kBytes, PROT_READ | PROT_WRITE); }
  ~GuardedStack() { munmap(mapping_, kBytes + 2 * kPage); }
  char* base() const { return static_cast<char*>(mapping_) + kPage; }

 private:
  static constexpr std::size_t kPage = 4096;
  void* mapping_ = mmap(nullptr, kBytes + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

// Its saved registers lie at the top of its stack, where they are scanned with it.
class Fiber {
 public:
  Fiber(std::function<void(Fiber&)> body, bool registered = true) : body_(std::move(body)) {
    if (registered) auto_zone_register_stack(zone, stack_.base(), GuardedStack::kBytes);
    getcontext(&contexts_->own);
    contexts_->own.uc_stack = {stack_.base(), 0, GuardedStack::kBytes - sizeof(Contexts)};
    contexts_->own.uc_link = &contexts_->resumer;
    makecontext(&contexts_->own, reinterpret_cast<void (*)()>(enter), 1, this);
  }
  ~Fiber() { unregister(); }

  void resume() { swapcontext(&contexts_->resumer, &contexts_->own); }
  void yield() { swapcontext(&contexts_->own, &contexts_->resumer); }
  void give_context() { auto_zone_set_stack_context(zone, stack_.base(), &contexts_->own); }
  void unregister() { auto_zone_unregister_stack(zone, stack_.base()); }

 private:
  struct alignas(64) Contexts {
    ucontext_t own;
    ucontext_t resumer;
  };
  static void enter(Fiber* fiber) { fiber->body_(*fiber); }

  std::function<void(Fiber&)> body_;
  GuardedStack stack_;
  Contexts* contexts_ = reinterpret_cast<Contexts*>(stack_.base() + GuardedStack::kBytes) - 1;
};

using Stacks = EitherZone;
RUN_IN_EITHER_ZONE(Stacks);

TEST_P(Stacks, ASuspendedFiberHoldsItsBlocksWhileItIsRegistered) {
  Hidden block;
  Fiber fiber([&](Fiber& self) {
    void* held = allocate();
    block = Hidden(held);
    self.yield();
    keep(held);
  });
  apart([&] { fiber.resume(); });
  collect_locally();
  EXPECT_TRUE(survives(block, AUTO_COLLECT_GENERATIONAL_COLLECTION));
  EXPECT_TRUE(survives(block));
  fiber.unregister();
  EXPECT_FALSE(survives(block));
}

TEST_P(Stacks, ACollectionFromAFiberScansItAndItsThreadsOwnStack) {
  void** volatile on_thread = make_list(10);  // Local until a stack is registered.
  const Hidden garbage = unreferenced();
  Fiber fiber([&](Fiber&) {
    void** on_fiber = make_list(10);
    void* slot = nullptr;
    EXPECT_TRUE(store(&slot, on_fiber)) << "a fiber's stack is a stack";
    collect_locally();
    collect();
    EXPECT_TRUE(is_whole_list(on_fiber, 10));
  });
  fiber.resume();
  EXPECT_TRUE(is_whole_list(on_thread, 10));
  EXPECT_FALSE(is_alive(garbage));
}

TEST_P(Stacks, FibersSwitchAndChangeThreadsDuringCollections) {
  BusyThreads busy(1);
  std::vector<std::unique_ptr<Fiber>> fibers;
  for (int i = 0; i < 8; ++i) {
    fibers.push_back(std::make_unique<Fiber>([](Fiber& self) {
      for (;;) {
        void** list = make_list(20);
        self.yield();
        EXPECT_TRUE(is_whole_list(list, 20));
      }
    }));
    if (i % 2 == 0) fibers.back()->give_context();
  }
  for (int round = 0; round < 30; ++round) {
    std::thread([&] {
      auto_zone_register_thread(zone);
      for (int turn = 0; turn < 1000; ++turn) fibers[turn % 8]->resume();
    }).join();
    busy.await_progress();
  }
}

TEST_P(Stacks, AFibersUntouchedPagesStayUntouched) {
  const GuardedStack stack;
  auto_zone_register_stack(zone, stack.base(), GuardedStack::kBytes);
  std::vector<Hidden> blocks;
  for (const std::size_t offset : {0, 4088, 100'000}) {
    blocks.push_back(store_new(stack.base() + offset));
  }
  for (const Hidden block : blocks) EXPECT_TRUE(survives(block));
  unsigned char is_resident[GuardedStack::kBytes / 4096];
  ASSERT_EQ(mincore(stack.base(), GuardedStack::kBytes, is_resident), 0);
  EXPECT_EQ(std::count(std::begin(is_resident), std::end(is_resident), 1), 3) << "with the top one";
}

TEST_P(Stacks, AFibersStackInSharedMemoryIsScannedEvenWhereItIsNotMappedIn) {
  void* stack = mmap(nullptr, GuardedStack::kBytes, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto_zone_register_stack(zone, stack, GuardedStack::kBytes);
  const Hidden block = store_new(stack);
  ASSERT_EQ(madvise(stack, GuardedStack::kBytes, MADV_DONTNEED), 0);
  EXPECT_TRUE(survives(block));
}

TEST_P(Stacks, AFiberIsScannedWholeWhenNoDescriptorIsLeft) {
  const GuardedStack stack;
  auto_zone_register_stack(zone, stack.base(), GuardedStack::kBytes);
  const Hidden block = store_new(stack.base());
  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &limit), 0);
  const rlimit none{0, limit.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  EXPECT_TRUE(survives(block));
  setrlimit(RLIMIT_NOFILE, &limit);
}

TEST_P(Stacks, ASuspendedFiberIsScannedFromTheStackPointerThatItsSlotHolds) {
  const GuardedStack stack;
  auto_zone_register_stack(zone, stack.base(), GuardedStack::kBytes);
  void* stack_pointer = nullptr;
  auto_zone_set_stack_pointer_slot(zone, stack.base(), &stack_pointer);
  char* const middle = stack.base() + GuardedStack::kBytes / 2;
  const Hidden in_red_zone = store_new(middle - 128);
  const Hidden below = store_new(middle - 136);
  EXPECT_TRUE(survives(below)) << "the slot is null";
  stack_pointer = middle;
  EXPECT_FALSE(survives(below));
  EXPECT_TRUE(is_alive(in_red_zone));

  auto_zone_unregister_stack(zone, stack.base());
  EXPECT_NE(log_of([&] { auto_zone_name_stack(zone, stack.base(), "gone"); }), "");
  auto_zone_register_stack(zone, stack.base(), GuardedStack::kBytes);
  EXPECT_TRUE(survives(store_new(stack.base()))) << "the slot is forgotten";
}

TEST_P(Stacks, AFibersContextGivesItsStackPointerAndIsScannedWhereverItLies) {
  const GuardedStack stack;
  auto_zone_register_stack(zone, stack.base(), GuardedStack::kBytes);
  const auto context = std::make_unique<ucontext_t>();
  auto_zone_set_stack_context(zone, stack.base(), context.get());
  context->uc_mcontext.gregs[REG_RSP] = reinterpret_cast<greg_t>(stack.base() + 8192);
  const Hidden in_register = store_new(&context->uc_mcontext.gregs[REG_R12]);
  const Hidden above = store_new(stack.base() + 8192);
  EXPECT_FALSE(survives(store_new(stack.base())));
  EXPECT_TRUE(is_alive(in_register) && is_alive(above));
  auto_zone_set_stack_context(zone, stack.base(), nullptr);
  EXPECT_FALSE(survives(in_register));
}

TEST_P(Stacks, AnUnregisteredFiberIsReportedAndNothingIsLost) {
  const Hidden garbage = unreferenced();
  Fiber fiber(
      [](Fiber&) {
        void** list = make_list(10);
        collect_locally();
        collect();
        for (int i = 0; i < 100'000; ++i) allocate(100);
        auto_zone_clear_stack(zone, 0);
        EXPECT_TRUE(is_whole_list(list, 10));
      },
      false);
  const std::string log = log_of([&] { apart([&] { fiber.resume(); }); });
  EXPECT_NE(log.find("auto_zone_register_stack"), std::string::npos) << log;
  EXPECT_FALSE(survives(garbage)) << "collections resume once it has left that stack";
}

void run_on_alternate_stack(void* stack, std::size_t bytes, int flags, std::function<void()> body) {
  static std::function<void()> handler_body;
  handler_body = std::move(body);
  const stack_t alternate = {stack, flags, bytes};
  ASSERT_EQ(sigaltstack(&alternate, nullptr), 0);
  struct sigaction action = {};
  action.sa_handler = [](int) { handler_body(); };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
  const stack_t none = {nullptr, SS_DISABLE, 0};
  sigaltstack(&none, nullptr);
}

// The alternate stack is a mapping of its own, or an array on the thread's stack.
void with_each_alternate_stack(const std::function<void()>& handler) {
  const GuardedStack mapped;
  char on_stack[GuardedStack::kBytes] = {};
  for (char* stack : {mapped.base(), on_stack + 0}) {
    apart([&] {
      void** volatile below_the_array = make_list(10);
      // The allocator has left the end of the list's span behind, which is the next span's block.
      scrub_stack();
      run_on_alternate_stack(stack, GuardedStack::kBytes, 0, handler);
      EXPECT_TRUE(is_whole_list(below_the_array, 10));
    });
  }
}

TEST_P(Stacks, BothAreScannedWhenAThreadIsStoppedOnItsAlternateStack) {
  Signal in_handler;
  Signal collected;
  std::thread thread([&] {
    auto_zone_register_thread(zone);
    with_each_alternate_stack([&] {
      void** volatile list = make_list(10);
      scrub_stack();
      in_handler.raise();
      collected.await();
      EXPECT_TRUE(is_whole_list(list, 10));
    });
  });
  for (int i = 0; i < 2; ++i) {
    in_handler.await();
    EXPECT_TRUE(frees_garbage());
    collected.raise();
  }
  thread.join();
}

TEST_P(Stacks, BothAreScannedWhenAThreadCollectsOnItsAlternateStack) {
  with_each_alternate_stack([] {
    void** volatile list = make_list(10);
    scrub_stack();
    collect_locally();
    EXPECT_TRUE(frees_garbage());
    EXPECT_TRUE(is_whole_list(list, 10));
  });
}

// Runs `action` at least this far down the stack.
__attribute__((noinline)) void deeper_by(std::size_t bytes, const std::function<void()>& action) {
  keep(__builtin_alloca(bytes));
  action();
  keep(&action);
}

TEST_P(Stacks, AFiberThatAHandlerInterruptsIsNotScannedFromItsOldStackPointer) {
  const GuardedStack alternate;
  Fiber fiber([&](Fiber&) {
    deeper_by(20'000, [&] {
      void** volatile list = make_list(10);
      scrub_stack();
      run_on_alternate_stack(alternate.base(), GuardedStack::kBytes, 0, [] { collect(); });
      EXPECT_TRUE(is_whole_list(list, 10));
    });
  });
  fiber.give_context();
  fiber.resume();
}

struct RaisedStackLimit : EitherZone {
  static constexpr std::size_t kFirstLimit = 1 << 20;

  void SetUp() override {
    rlimit limit{};
    ASSERT_EQ(getrlimit(RLIMIT_STACK, &limit), 0);
    limit.rlim_cur = kFirstLimit;
    ASSERT_EQ(setrlimit(RLIMIT_STACK, &limit), 0);
    create_zone(flags());
    limit.rlim_cur = 8 * kFirstLimit;
    ASSERT_EQ(setrlimit(RLIMIT_STACK, &limit), 0);
  }
};
RUN_IN_EITHER_ZONE(RaisedStackLimit);

TEST_P(RaisedStackLimit, TheStackBeyondTheOldLimitIsTheThreadsOwn) {
  const std::string log = log_of([] {
    deeper_by(2 * kFirstLimit, [] {
      void** volatile list = make_list(10);
      EXPECT_TRUE(frees_garbage());
      EXPECT_TRUE(is_whole_list(list, 10));
    });
    deeper_by(3 * kFirstLimit, [] {
      void* slot = nullptr;
      EXPECT_TRUE(store(&slot, allocate()));
    });
    deeper_by(4 * kFirstLimit, [] {
      void** volatile list = apart([] { return make_list(10); }).get();
      Fiber([](Fiber&) { collect(); }).resume();
      EXPECT_TRUE(is_whole_list(list, 10));
    });
  });
  EXPECT_EQ(log, "");
}

TEST_P(Stacks, ARingOfTenMillionBlocksIsKeptAndFreedOnASmallStack) {
  run_on_small_stack([] {
    auto_zone_register_thread(zone);
    constexpr std::size_t kLength = 10'000'000;
    const Hidden ring = apart([] {
      void** head = make_list(kLength);
      collect_locally();
      auto_zone_share(zone, head);
      collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
      collect();
      EXPECT_TRUE(is_whole_list(head, kLength));
      void** last = head;
      while (*last != nullptr) last = static_cast<void**>(*last);
      store(last, head);
      return head;
    });
    EXPECT_FALSE(survives(ring));
    EXPECT_EQ(statistics().malloc_statistics.blocks_in_use, 0U);
  });
}

thread_local void* thread_local_slot;

// Hides a block in each kind of thread storage.
std::vector<Hidden> fill_thread_storage() {
  static void* library = dlopen(PLUGIN_FILE, RTLD_NOW);
  std::vector<Hidden> blocks = {
      apart([] { return thread_local_slot = allocate(); }),
      apart([] { return *plugin_of(library)->thread_slot() = allocate(); }),
  };
  keep(&thread_local_slot);
  for (int i = 0; i < 40; ++i) {  // glibc keeps the first 32 keys apart from the others.
    pthread_key_t key = 0;
    pthread_key_create(&key, nullptr);
    blocks.push_back(
        apart([&] { return pthread_setspecific(key, allocate()), pthread_getspecific(key); }));
  }
  return blocks;
}

TEST_P(Stacks, ThreadStorageIsARootInAPlainZoneUntilItsThreadExits) {
  const std::vector<Hidden> own = fill_thread_storage();
  std::vector<Hidden> others;
  Signal filled;
  Signal checked;
  std::thread thread([&] {
    auto_zone_register_thread(zone);
    others = fill_thread_storage();
    filled.raise();
    checked.await();
  });
  filled.await();
  collect();
  for (std::size_t i = 0; i < own.size(); ++i) {
    EXPECT_EQ(is_alive(own[i]), is_plain()) << i;
    EXPECT_EQ(is_alive(others[i]), is_plain()) << i;
  }
  checked.raise();
  thread.join();
  collect();
  for (Hidden block : others) EXPECT_FALSE(is_alive(block));
}

}  // namespace
}  // namespace zone_test
