// The malloc reader on this machine's glibc, against what malloc_subject.c says is in use.
#include <gmock/gmock.h>

#include <filesystem>

#include "debugger/heap/malloc/malloc_heap.h"
#include "debugger/target/attached_process.h"
#include "debugger/target/core_file.h"
#include "debugger/target/watched_target.h"
#include "tests/debugger/heap/traced_program.h"
#include "tests/debugger/malloc/extents.h"
#include "tests/debugger/target/child_process.h"

namespace inspector {
namespace {

using testing::IsEmpty;
using Words = std::vector<std::string>;

Extents published_by(const Target& target, const Symbols& symbols) {
  const Symbol table = symbols.find("g_live").value();
  std::vector<AddressRange> slots(table.size / sizeof(AddressRange));
  target.read(table.address, std::as_writable_bytes(std::span(slots)));
  Extents live;
  for (const AddressRange slot : slots) {
    if (slot.begin != 0) live[slot.begin] = slot.end;
  }
  return live;
}

MallocHeap read_heap(const Target& target, const Symbols& symbols) {
  Progress quiet;
  return read_malloc_heap(target, symbols, {}, quiet);
}

void expect_exact(Target& target, std::size_t at_least) {
  const WatchedTarget watched(target);
  const Symbols symbols(watched);
  const MallocHeap heap = read_heap(watched, symbols);
  const Extents live = published_by(target, symbols);
  ASSERT_EQ(heap.shortfall, "");
  EXPECT_GE(live.size(), at_least);
  EXPECT_THAT(without(extents_of(heap.chunks), live), IsEmpty());
  EXPECT_THAT(without(live, extents_of(heap.chunks)), IsEmpty());
  EXPECT_THAT(watched.blind_spots(), IsEmpty());
}

class Subject : public ChildProcess {
 public:
  explicit Subject(const Words& arguments, const std::string& variable = "UNUSED=",
                   const std::string& program = "malloc_subject")
      : ChildProcess(command(variable, program, arguments)) {
    if (read_line() != "\n") throw Error(program + " did not start");
  }

  std::string shortfall() const {
    const auto target = attach_to_process(pid());
    return read_heap(*target, Symbols(*target)).shortfall;
  }

 private:
  static Words command(const std::string& variable, const std::string& program, Words arguments) {
    arguments.insert(arguments.begin(), {"env", variable, built_program(program)});
    return arguments;
  }
};

// Like a frozen copy, it shows no thread pointers.
class TargetWithoutRegisters final : public ForwardingTarget {
 public:
  explicit TargetWithoutRegisters(Target& target) : threads_(target.threads()) {
    forward_to(target);
    for (Thread& thread : threads_) thread.registers.clear();
  }
  const std::vector<Thread>& threads() const override { return threads_; }

 private:
  std::vector<Thread> threads_;
};

TEST(RealMalloc, AProgramThatHasNotCalledItHasNoShortfall) {
  const Subject subject({"1", "1", "0"});
  expect_exact(*attach_to_process(subject.pid()), 0);
}

TEST(RealMalloc, SeededHeapsAreExact) {
  int seed = 0;
  for (const char* habit : {"none", "heaps", "sbrk", "no-break"}) {
    for (const char* threads : {"1", "2", "5"}) {
      const Words arguments{std::to_string(++seed), threads, "12000", habit};
      SCOPED_TRACE(testing::PrintToString(arguments));
      const Subject subject(arguments);
      expect_exact(*attach_to_process(subject.pid()), 500);
    }
  }
}

TEST(RealMalloc, TunedHeapsAreExact) {
  for (const std::string tuning : {"hugetlb=1", "hugetlb=2", "tcache_count=0", "tcache_count=500",
                                   "tcache_max=200000", "perturb=77", "arena_max=1"}) {
    SCOPED_TRACE(tuning);
    const Subject subject({"21", "3", "6000", "heaps"}, "GLIBC_TUNABLES=glibc.malloc." + tuning);
    expect_exact(*attach_to_process(subject.pid()), 500);
  }
}

TEST(RealMalloc, ThreadCachesAreFoundWithoutRegisters) {
  const Subject subject({"22", "5", "8000"});
  const auto attached = attach_to_process(subject.pid());
  TargetWithoutRegisters target(*attached);
  expect_exact(target, 500);
}

TEST(RealMalloc, AStaticProgramIsRead) {
  const Subject subject({"23", "3", "8000"}, "UNUSED=", "malloc_subject_static");
  const auto target = attach_to_process(subject.pid());
  const Symbols symbols(*target);
  const MallocHeap heap = read_heap(*target, symbols);
  const Extents live = published_by(*target, symbols);
  EXPECT_EQ(heap.shortfall, "");
  EXPECT_THAT(without(live, extents_of(heap.chunks)), IsEmpty());
  // Its start-up code allocates a few chunks of its own.
  EXPECT_LT(without(extents_of(heap.chunks), live).size(), 10U);
}

TEST(RealMalloc, ACoreIsExact) {
  const std::string core = testing::TempDir() + "malloc-" + std::to_string(getpid()) + ".core";
  const Subject subject({"24", "1", "8000", "sbrk"});
  ChildProcess gdb({"gdb", "-q", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-p",
                    std::to_string(subject.pid()), "-ex", "gcore " + core});
  while (!gdb.read_line().empty()) {
  }
  const auto target = open_core_file({.path = core});
  std::filesystem::remove(core);
  expect_exact(*target, 500);
}

TEST(RealMalloc, AnotherAllocatorIsNamed) {
  const Words idle{"1", "1", "0"};
  const std::string library = built_program("libown_malloc.so");
  EXPECT_EQ(Subject(idle, "LD_PRELOAD=" + library).shortfall(),
            "the program uses the malloc of libown_malloc.so");
  EXPECT_EQ(Subject(idle, "UNUSED=", "malloc_subject_asan").shortfall(),
            "the program uses the malloc of AddressSanitizer");
}

TEST(RealMalloc, AStopAtAnyInstructionInventsNothing) {
  TracedProgram program({"malloc_subject", "25", "1", "40", "markers"});
  program.run_to_marker();
  const Symbols symbols(program);
  int stops = 0;
  int shortfalls = 0;
  while (!program.step_until([](Address /*instruction*/) { return true; })) {
    const MallocHeap heap = read_heap(program, symbols);
    const Extents live = published_by(program, symbols);
    const Extents found = extents_of(heap.chunks);
    ++stops;
    // Only the chunk that is changing hands, and a piece split off it, may be either used or free.
    ASSERT_LE(without(found, live).size(), 2U) << "at stop " << stops;
    if (heap.shortfall.empty()) {
      ASSERT_LE(without(live, found).size(), 1U) << "at stop " << stops;
    } else {
      ++shortfalls;
    }
  }
  EXPECT_GT(stops, 1000);
  EXPECT_LT(shortfalls, stops / 4);
}

}  // namespace
}  // namespace inspector
