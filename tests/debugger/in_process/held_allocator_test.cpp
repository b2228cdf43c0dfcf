// auto_zone_visit in a program with an allocator of its own, whose lock a stopped thread holds.
// Allocators wait for a lock in different ways, and only some of them tell the kernel.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "auto_gdb_interface.h"

namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// The calls read the heap in a clone of the process. This memory is shared with the clones.
struct Allocator {
  pid_t original = getpid();
  // The first allocation in each of the next `hindered_clones` clones calls `hindrance`.
  void (*hindrance)() = nullptr;
  std::atomic<int> hindered_clones = 0;
  std::atomic<int> clones = 0;
  // Allocations in the original process since the latest clone began to read.
  std::atomic<int> later_allocations = 0;
};
Allocator* allocator = nullptr;

void before_allocating() {
  static bool is_first_in_this_clone = true;
  if (allocator == nullptr) return;
  if (getpid() == allocator->original) {
    ++allocator->later_allocations;
  } else if (std::exchange(is_first_in_this_clone, false)) {
    allocator->later_allocations = 0;
    if (++allocator->clones <= allocator->hindered_clones) allocator->hindrance();
  }
}

std::atomic<int> held_lock = 1;

void wait_by_spinning() {
  while (held_lock != 0) {
  }
}
void wait_by_yielding() {
  while (held_lock != 0) sched_yield();
}
void wait_by_sleeping() {
  while (held_lock != 0) usleep(500);
}
void wait_on_a_futex() {
  while (held_lock != 0) syscall(SYS_futex, &held_lock, FUTEX_WAIT_PRIVATE, 1, nullptr);
}

// Long work outside the inspector's own code, like copying a large vector that has grown.
void fill_new_memory() {
  constexpr std::size_t kBytes = 1 << 20;
  const auto end = std::chrono::steady_clock::now() + 500ms;
  while (std::chrono::steady_clock::now() < end) {
    void* memory =
        mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memset(memory, 1, kBytes);
    munmap(memory, kBytes);
  }
}

class HeldAllocator : public testing::Test {
 protected:
  void SetUp() override {
    void* shared =
        mmap(nullptr, sizeof(Allocator), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(shared, MAP_FAILED);
    allocator = new (shared) Allocator;
    auto_zone_allocate_object(zone_, 32, AUTO_MEMORY_SCANNED, true, true);
  }

  int visited_blocks(int hindered_clones, void (*hindrance)()) {
    allocator->clones = 0;
    allocator->hindered_clones = hindered_clones;
    allocator->hindrance = hindrance;
    int blocks = 0;
    auto_zone_visitor_t visitor{.version = sizeof visitor, .context = &blocks};
    visitor.visit_node = [](const void*, size_t, auto_memory_type_t, uint32_t, boolean_t,
                            void* count) {
      EXPECT_EQ(allocator->later_allocations, 0) << "while the other threads are stopped";
      ++*static_cast<int*>(count);
    };
    auto_zone_visit(zone_, &visitor);
    return blocks;
  }

 private:
  auto_zone_t* const zone_ = auto_zone_create("visited");
};

TEST_F(HeldAllocator, AVisitWaitsForAStopAtWhichTheLockIsFree) {
  for (const auto wait : {wait_by_spinning, wait_by_yielding, wait_by_sleeping, wait_on_a_futex}) {
    EXPECT_EQ(visited_blocks(2, wait), 1);
    EXPECT_GT(allocator->clones, 2);
  }
}

TEST_F(HeldAllocator, AVisitGivesUpAndSaysWhyIfTheLockIsNeverFree) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(visited_blocks(INT_MAX, wait_by_spinning), 0);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("held malloc's lock"));
  EXPECT_EQ(visited_blocks(0, nullptr), 1);
}

TEST_F(HeldAllocator, LongWorkInALibraryIsNotTakenForAWait) {
  EXPECT_EQ(visited_blocks(INT_MAX, fill_new_memory), 1);
}

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  before_allocating();
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
// If these were inlined, GCC would warn that memory from `new` goes to free().
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}
