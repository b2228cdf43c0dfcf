// A zone that collects only when a test takes one of its cycle's steps.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <semaphore>
#include <thread>

#include "libauto/collect/mutators.h"
#include "tests/programs/stop_here.h"

namespace libauto {

struct Node {
  Node* left;
  Node* right;
};

// Runs one job at a time for a test. It is no part of any zone unless a job makes it so.
class Worker {
 public:
  Worker() : thread_([this] { serve(); }) {}
  ~Worker() {
    start(nullptr);
    thread_.join();
  }

  void start(std::function<void()> job) {
    job_ = std::move(job);
    started_.release();
  }
  void wait() { finished_.acquire(); }
  void run(std::function<void()> job) {
    start(std::move(job));
    wait();
  }

 private:
  void serve() {
    for (started_.acquire(); job_; started_.acquire()) {
      job_();
      scrub_stack();
      finished_.release();
    }
  }

  std::function<void()> job_;
  std::binary_semaphore started_{0};
  std::binary_semaphore finished_{0};
  std::thread thread_;
};

// The test's own thread takes the steps and is no root, so it may hold any address. What the
// program does happens on `program`.
class SteppedZone : public testing::Test {
 protected:
  explicit SteppedZone(std::uint32_t flags = 0)
      : handle(auto_zone_create_with_flags("stepped", flags)), zone(zone_of(handle)) {
    auto_collector_disable(handle);
    auto_zone_unregister_thread(handle);
    program.run([&] { auto_zone_register_thread(handle); });
  }

  Node* make(auto_memory_type_t type = AUTO_MEMORY_SCANNED) {
    return static_cast<Node*>(auto_zone_allocate_object(handle, sizeof(Node), type, 0, 1));
  }
  Node* make_retained() {
    Node* node = make();
    auto_zone_retain(handle, node);
    return node;
  }
  void store(Node*& slot, Node* value) { auto_zone_set_write_barrier(handle, &slot, value); }

  void collect(Collection collection) {
    ASSERT_TRUE(zone.cycle.mark(collection, true));
    finish();
  }
  void begin_marking() { ASSERT_TRUE(zone.cycle.begin(Collection::kConcurrentFull, true)); }
  void mark_everything() { ASSERT_TRUE(zone.cycle.mark_some(~std::size_t{0})); }
  void end_marking() {
    ASSERT_TRUE(zone.cycle.end_concurrent_marking());
    finish();
  }
  void finish() {
    zone.cycle.finish();
    auto_zone_unregister_thread(handle);  // Finalizers have registered it.
    zone.space.finish_sweeping();
  }

  bool is_alive(const void* block) { return auto_zone_is_valid_pointer(handle, block) != 0; }
  Life life_of_block(const void* block) { return find_block(zone, address_of(block)).life(); }
  bool is_marked(const void* block) { return life_of_block(block) == zone.marked_life; }

  auto_zone_t* const handle;
  Zone& zone;
  Worker program;
};

}  // namespace libauto
