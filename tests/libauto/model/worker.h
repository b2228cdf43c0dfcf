// A thread that does every operation of the API at random, to the heap and to its shadow.
#pragma once

#include <random>
#include <utility>

#include "tests/libauto/model/shadow.h"

namespace model {

// It must be on its thread's stack, which is what makes its hands roots.
class Worker {
 public:
  explicit Worker(std::uint64_t seed) : random_(seed) { is_worker_thread = true; }

  void step();
  // Lets go of everything. The thread then exits, sometimes with local blocks left.
  void finish();

  // For an audit, while the thread is paused.
  std::vector<Shadow*> take_new_shadows() { return std::exchange(new_shadows_, {}); }
  std::vector<Shadow*> held_shadows() const;

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  int any_slot() { return static_cast<int>(below(kSlots)); }
  Ref& any_hand() { return hands_[below(kHands)]; }
  Place& any_place() { return world->places[below(World::kPlaces)]; }
  void* pointer_into(Ref value);
  std::size_t any_size();
  Ref track(Ref ref);
  Ref make_block();
  Ref load(Ref holder, int slot);
  void store(Ref holder, int slot, Ref value);
  Ref resolve_weak(void* found, Shadow* expected);
  void recall_loan();

  void allocate();
  void allocate_batch();
  void allocate_and_free();
  void grow_chain();
  void make_garbage();
  void copy();
  void link();
  void move();
  void copy_slots();
  void walk();
  void drop();
  void publish();
  void fetch();
  void associate();
  void follow_association();
  void hash();
  void assign_weak();
  void read_weak();
  void leave_decoys();
  void collect_locally();
  void request_collection();
  void use_controls();
  void hide_while_disabled();
  void register_again();

  std::mt19937_64 random_;
  Ref hands_[kHands];
  Ref lent_;
  Place* loan_ = nullptr;
  void* volatile stale_word_ = nullptr;  // Holds a block behind the shadow's back.
  std::vector<Shadow*> new_shadows_;
};

}  // namespace model
