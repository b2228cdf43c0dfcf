// How collections go on while a finalizer does not return.
//
// A collection's garbage must stay readable until its last finalizer has returned, and no other
// cycle can begin until that garbage is swept. So a thread that has waited too long stops the world
// and sets all of the garbage aside: it becomes condemned, like a local collection's, and markers
// and sweeps pass over it. That ends the cycle, though the collector thread is still in its
// finalizer.
//
// Finalizers never run side by side, so later collections defer theirs. When the collector thread
// gets on, it finalizes and frees what was set aside, and then runs the deferred finalizers. The
// backlog exists until none is left.
#pragma once

#include "libauto/heap/table.h"
#include "libauto/threads/world.h"

namespace libauto {

struct Zone;

class Backlog {
 public:
  explicit Backlog(Zone& zone);

  bool exists() const { return peek(state_) == State::kExists; }
  // In a pause: a later collection has kept this much for its finalizers, in and outside the heap.
  void add_deferred(std::size_t bytes);
  // Whether allocation should wait. Once more than `grace_bytes` is deferred, the program may make
  // one object for every two that are finalized, until the backlog is gone.
  bool is_outrun(std::size_t grace_bytes) const;
  const Table<Address>& set_aside() const { return set_aside_; }

  // The thread that finalizes calls these around the finalizers. In between, it must not use the
  // Cycle. If the second returns false, the backlog has begun, and that thread must work it off.
  void allow() { poke(state_, State::kAllowed); }
  bool forbid() { return compare_and_swap(state_, State::kAllowed, State::kForbidden); }
  void work_off();

  bool is_allowed() const { return peek(state_) == State::kAllowed; }
  // Sets the garbage aside, unless that is forbidden.
  bool begin(const WorldStopped& world);

  // In a forked child that lacks the thread that was finalizing. The parent runs the finalizers.
  void forget_in_child();

 private:
  enum class State : std::uint8_t { kForbidden, kAllowed, kExists };

  void free_set_aside();

  Zone& zone_;
  State state_ = State::kForbidden;
  Table<Address> set_aside_;     // While it has entries, the barriers are watched.
  format::Ending collection_{};  // The one that found them dead.
  std::size_t deferred_bytes_ = 0;
  // The zone's counts when add_deferred() was last called.
  std::size_t objects_made_before_ = 0;
  std::size_t finalizer_calls_before_ = 0;
};

}  // namespace libauto
