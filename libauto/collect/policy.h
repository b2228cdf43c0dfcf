// When to collect, and how. It aims the heap at a goal, set after each full collection from what
// was live. Threads report allocation as they go; the rest changes only in pauses.
#pragma once

#include <cstdint>

#include "libauto/os/memory.h"
#include "libauto/os/waiting.h"

namespace libauto {

struct Zone;

enum class Collection : std::uint8_t { kNone, kGenerational, kFull, kConcurrentFull };

class Policy {
 public:
  explicit Policy(const Zone& zone) : zone_(zone) {}

  // Bytes that have become global, or that were freed if negative.
  void report(std::int64_t bytes);
  void report_cards(std::size_t dirtied) { add(dirty_cards_, dirtied); }
  std::size_t bytes_since_collection() const;
  std::size_t total_bytes() const { return peek(total_bytes_); }

  Collection due() const;
  // How long a thread that wants more memory should let a collection under way catch up.
  Nanoseconds delay() const;
  // How much one thread may keep in local blocks, garbage included.
  std::size_t local_share_bytes() const;
  // Free memory that the zone will want before its next full collection.
  std::size_t wanted_spare_bytes() const;
  bool is_worth_helpers(Collection collection) const;

  // Not in a pause.
  void collection_will_begin();
  void concurrent_marking_began();
  void marking_ended(Collection collection, bool was_requested, std::size_t marked_bytes,
                     std::size_t unscanned_bytes);
  // The world could not be stopped: try again after some more allocation.
  void collection_failed();

  std::size_t minimum_heap_bytes = 0;
  unsigned thread_count = 0;  // Under the thread registry.

 private:
  std::size_t goal_bytes() const;
  std::size_t heap_bytes() const { return peek(old_bytes_) + bytes_since_collection(); }

  const Zone& zone_;
  const unsigned processors_ = usable_processors();
  std::int64_t new_bytes_ = 0;
  std::size_t total_bytes_ = 0;
  std::size_t dirty_cards_ = 0;
  // After generational collections that freed little, this many full ones come before the next.
  unsigned fulls_before_generational_ = 0;
  unsigned futile_generationals_ = 0;
  std::size_t new_bytes_before_marking_ = 0;
  std::size_t old_bytes_ = 0;
  std::size_t live_bytes_ = 0;  // After the last full collection.
  std::size_t goal_bytes_ = 0;
  std::size_t last_full_goal_bytes_ = 0;
  std::size_t least_headroom_bytes_ = 0;
  std::size_t not_before_bytes_ = 0;
};

}  // namespace libauto
