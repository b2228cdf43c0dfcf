// Threads that allocate, check their blocks and collect, while a test does something else.
#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {

inline void** make_list(std::size_t length) {
  void** head = nullptr;
  for (std::size_t number = 1; number <= length; ++number) {
    void** node = allocate(16);
    node[1] = unhide(number);
    store(node, head);
    head = node;
  }
  return head;
}

inline bool is_whole_list(void* head, std::size_t length) {
  for (; length > 0; --length, head = *static_cast<void**>(head)) {
    if (!auto_zone_is_valid_pointer(zone, head)) return false;
    if (hide(static_cast<void**>(head)[1]) != length) return false;
  }
  return head == nullptr;
}

class BusyThreads {
 public:
  explicit BusyThreads(int count) {
    for (int i = 0; i < count; ++i) threads_.emplace_back([this] { work(); });
  }
  ~BusyThreads() {
    stop_ = true;
    for (std::thread& thread : threads_) thread.join();
  }

  // Returns when they have made some progress, so that what the test does next overlaps with more.
  void await_progress() {
    const unsigned seen = rounds_;
    rounds_.wait(seen);
  }

 private:
  void work() {
    auto_zone_register_thread(zone);
    void** lasting = make_list(3000);
    for (unsigned round = 0; !stop_; ++round) {
      void** list = make_list(500);
      if (round % 2 == 0) auto_zone_set_associative_ref(zone, lasting, zone, list);
      if (round % 4 == 0) collect_locally();
      if (round % 3 == 0) collect(round % 2 + AUTO_COLLECT_GENERATIONAL_COLLECTION);
      ASSERT_TRUE(is_whole_list(list, 500));
      ++rounds_;
      rounds_.notify_all();
    }
    EXPECT_TRUE(is_whole_list(lasting, 3000));
  }

  std::atomic<bool> stop_ = false;
  std::atomic<unsigned> rounds_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace zone_test
