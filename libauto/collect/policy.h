// When to collect, and how. It weighs all that a collection costs against all that it may free.
//
// The cost is the live blocks, the roots and the tables. Each earns the heap some headroom, and the
// goal is the live bytes plus that headroom, or less if the process nears its memory limit. What
// may be freed is the heap's growth, the memory that objects own outside it, whatever registered
// finalizers hold, and objects whose destructors are slow. Any one of those can make a collection
// due.
//
// Threads report as they go, without a lock. The rest changes only in pauses.
#pragma once

#include <cstdint>

#include "libauto/collect/memory_limit.h"
#include "libauto/collect/outside_memory.h"
#include "libauto/os/memory.h"
#include "libauto/os/waiting.h"

namespace libauto {

struct Zone;

enum class Collection : std::uint8_t { kNone, kGenerational, kFull, kConcurrentFull };

// What a collection has scanned.
struct MarkingCost {
  std::size_t marked_bytes = 0;
  std::size_t unscanned_bytes = 0;  // Part of marked_bytes.
  std::size_t root_bytes = 0;       // What the next collection must scan again, however young.
  std::size_t procedure_calls = 0;
  bool was_tracking_futile = false;
  // The parts of the last pause before and after the roots were marked.
  Nanoseconds root_time = 0;
  Nanoseconds tracing_time = 0;
};

// About how much memory an entry of a table takes, with its index.
inline constexpr std::size_t kTableEntryBytes = 96;

class Policy {
 public:
  explicit Policy(const Zone& zone) : zone_(zone) { outside.start_afresh(); }

  // Bytes that have become global, less the `freed_bytes` that the program has freed explicitly.
  void report(std::int64_t bytes, std::size_t freed_bytes = 0);
  // How many of those bytes no collection could free. They bring none nearer.
  void report_retained(std::int64_t bytes);
  void report_cards(std::size_t dirtied) { add(dirty_cards_, dirtied); }
  void report_freed_locally(std::size_t bytes) { add(recycled_bytes_, bytes); }
  void report_finalizer();
  std::size_t bytes_since_collection() const;
  std::size_t freed_bytes_since_collection() const { return peek(freed_bytes_); }
  std::size_t total_bytes() const { return peek(total_bytes_); }

  // Whether the memory of the whole process matters: it has a limit, or blocks may own part of it.
  bool watches_process() const;
  // Reads the process's size, unless that was done lately. `is_making_owner` says that the caller
  // is about to make an object or register a finalizer. Not in a Busy section.
  void look_at_process(Nanoseconds time, bool is_making_owner);

  Collection due() const;
  // How long a thread that wants more memory should let the marking under way catch up.
  Nanoseconds delay() const;
  // Whether the heap is well past the size at which a collection should have ended.
  bool is_far_behind() const;
  // Whether such a thread should wait for the finalizers that are running. It may take
  // `grace_bytes` more than it otherwise could.
  bool is_ahead_of_finalizers(std::size_t grace_bytes) const;
  // How far the heap may grow between full collections.
  std::size_t headroom_bytes() const;
  // How much one thread may keep in local blocks, garbage included.
  std::size_t local_share_bytes() const;
  // Free memory that the zone will want before its next full collection.
  std::size_t wanted_spare_bytes() const;
  // Whether the last collection found the heap far smaller, so that its pages should go back now.
  bool has_heap_shrunk() const { return peek(has_heap_shrunk_); }
  bool is_worth_helpers(Collection collection) const;
  // Whether the collector thread has a processor even while all of the zone's threads run.
  bool has_spare_processor() const;

  // Whether objects own much more memory outside the heap than at the last full collection.
  bool has_outside_memory_grown() const { return outside_growth(headroom_bytes()) >= 1; }

  // Not in a pause.
  void collection_will_begin(Collection collection);
  void concurrent_marking_began();
  void marking_ended(Collection collection, bool was_requested, const MarkingCost& cost);
  // The entries about the garbage have left the tables. Counting those would let garbage earn room.
  void tables_were_tidied(std::size_t entries) { poke(table_entries_, entries); }
  void finalizers_have_run() { outside.finalizers_have_run(headroom_bytes()); }
  // `finalizing` is how long the finalizers of this cycle took; 0 if it had none.
  void cycle_ended(Collection collection, Nanoseconds marking, Nanoseconds finalizing);
  // The world could not be stopped: try again after some more allocation.
  void collection_failed();

  OutsideMemory outside;
  std::size_t minimum_heap_bytes = 0;
  unsigned thread_count = 0;  // Under the thread registry.

 private:
  std::size_t threshold_bytes() const;
  std::size_t least_headroom_bytes() const;
  std::size_t goal_bytes() const;
  std::size_t heap_bytes() const { return peek(old_bytes_) + bytes_since_collection(); }
  std::size_t root_headroom_bytes() const { return peek(root_bytes_) / 2; }
  double outside_growth(std::size_t headroom) const;
  bool is_worth_marking_concurrently() const;
  void note_length_of_pause(Collection collection, const MarkingCost& cost);
  bool are_finalizers_worth_collecting() const;
  double share_of_object_batch(std::size_t at_least = 0) const;
  bool is_old_heap_worth_another_look() const;
  void generational_marking_ended(bool was_requested, std::size_t marked_bytes);
  void full_marking_ended(Collection collection, bool was_requested, const MarkingCost& cost);

  const Zone& zone_;
  const unsigned processors_ = usable_processors();
  std::int64_t new_bytes_ = 0;
  std::int64_t new_retained_bytes_ = 0;
  std::size_t total_bytes_ = 0;
  std::size_t freed_bytes_ = 0;
  std::size_t dirty_cards_ = 0;
  std::size_t new_finalizers_ = 0;
  // After generational collections that freed little, this many full ones come before the next.
  unsigned fulls_before_generational_ = 0;
  unsigned futile_generationals_ = 0;
  std::size_t new_bytes_before_marking_ = 0;
  std::size_t old_bytes_ = 0;
  std::size_t live_bytes_ = 0;  // After the last full collection.
  std::size_t root_bytes_ = 0;
  std::size_t table_entries_ = 0;
  std::size_t earned_headroom_bytes_ = 0;  // By the live blocks and the tables.
  std::size_t goal_bytes_ = 0;             // Without the roots' headroom.
  std::size_t last_full_goal_bytes_ = 0;
  std::size_t process_headroom_bytes_ = 0;
  std::size_t not_before_bytes_ = 0;
  // With more live bytes than this, tracking pages should shorten a plain zone's pauses.
  std::size_t long_pause_bytes_ = ~std::size_t{0};
  // After tracking pages was futile, this many collections stop the world before the next try.
  unsigned fulls_before_tracking_ = 0;
  unsigned futile_trackings_ = 0;

  // See share_of_object_batch(). The counts are those of OutsideMemory::total_owners().
  std::size_t object_batch_ = 0;
  std::size_t objects_before_batch_ = 0;
  std::size_t objects_in_last_batch_ = 0;
  Nanoseconds full_marking_time_ = 0;

  // What local and generational collections have freed since the last full one.
  std::size_t recycled_bytes_ = 0;
  unsigned futile_looks_ = 0;
  std::size_t live_bytes_at_first_look_ = 0;
  bool has_heap_shrunk_ = false;

  MemoryLimit limit_;
  std::size_t ceiling_bytes_ = ~std::size_t{0};  // The largest heap that the limit leaves room for.
  Nanoseconds last_look_at_process_ = 0;
};

}  // namespace libauto
