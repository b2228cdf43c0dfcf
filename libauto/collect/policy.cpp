#include "libauto/collect/policy.h"

#include <algorithm>
#include <utility>

#include "libauto/collect/zone.h"
#include "libauto/os/assertions.h"
#include "libauto/os/virtual_memory.h"

namespace libauto {
namespace {

// Up to this size, a full collection is done in one pause. That takes a few milliseconds, which is
// less than marking concurrently would cost.
constexpr std::size_t kLargestPausedFullBytes = 32 * kMiB;
// Tracking pages costs more than barriers do, so a plain zone also puts up with a pause this long.
constexpr Nanoseconds kLongestPlainPause = 10 * kMillisecond;
// Mark procedures run only in pauses. With more of them, marking concurrently gains nothing.
constexpr std::size_t kMostProcedureCalls = 50'000;
// These two bound the pause of a generational collection.
constexpr std::size_t kLargestYoungBytes = 16 * kMiB;
constexpr std::size_t kMostDirtyCards = 8192;
constexpr unsigned kLongestGenerationalRest = 4;  // As a power of two.
// After tracking pages has been futile, this many collections stop the world instead. Each further
// futile try doubles that number, up to kMostFutileTrackings times.
constexpr unsigned kShortestTrackingRest = 4;
constexpr unsigned kMostFutileTrackings = 4;
constexpr std::size_t kSmallestHelpedBytes = 2 * kMiB;
constexpr std::size_t kMostHeadroomForProcessBytes = 8 * kMiB;
// What a registered finalizer counts towards the threshold. By default 512 of them then reach it,
// which is about when Boehm GC collects for its finalizers' sake.
constexpr std::size_t kFinalizerThresholdBytes = 4 * kKiB;
// An object counts at most this much towards the threshold, however slow its destructor is.
constexpr std::size_t kObjectThresholdBytes = 512;
// A batch of objects is worth a collection if finalizing it takes this many times as long.
constexpr double kFinalizingPerCollection = 32;
// What a collection costs besides its marking: waking the collector thread, and being woken by it.
constexpr Nanoseconds kHandOverTime = 200 * kMicrosecond;
// A heap smaller than this is not worth an extra collection to shrink it.
constexpr std::size_t kSmallestShrunkBytes = 32 * kMiB;
constexpr unsigned kMostFutileLooks = 2;
// Reading the process's size takes a few microseconds. In a millisecond a thread can touch about
// ten new mebibytes.
constexpr Nanoseconds kShortLookInterval = kMillisecond;
constexpr Nanoseconds kLongLookInterval = 16 * kMillisecond;
constexpr Nanoseconds kDelayAtLimit = 100 * kMillisecond;

std::size_t excess(std::size_t value, std::size_t over) { return value - std::min(value, over); }

}  // namespace

void Policy::report(std::int64_t bytes, std::size_t freed_bytes) {
  if (add(new_bytes_, bytes) < 0) poke(new_bytes_, 0);
  add(total_bytes_, bytes + freed_bytes);
  if (freed_bytes != 0) add(freed_bytes_, freed_bytes);
}

void Policy::report_retained(std::int64_t bytes) {
  if (add(new_retained_bytes_, bytes) < 0) poke(new_retained_bytes_, 0);
}

void Policy::report_finalizer() {
  add(new_finalizers_, 1);
  outside.report_owners(1);
}

std::size_t Policy::bytes_since_collection() const {
  return std::max<std::int64_t>(peek(new_bytes_), 0);
}

bool Policy::watches_process() const {
  return limit_.exists() || zone_.space.has_object_spans() || !zone_.references.finalizers.empty();
}

void Policy::look_at_process(Nanoseconds time, bool is_making_owner) {
  const bool is_urgent = is_making_owner || (limit_.exists() && limit_.is_near());
  if (time < peek(last_look_at_process_) + (is_urgent ? kShortLookInterval : kLongLookInterval))
    return;
  poke(last_look_at_process_, time);
  const std::size_t process_bytes = resident_memory().anonymous_bytes;
  if (zone_.space.has_object_spans() || !zone_.references.finalizers.empty()) {
    outside.note_resident(process_bytes);
  }
  if (!limit_.exists()) return;
  limit_.note_resident(process_bytes, time);
  // The heap may fill the pages that it has, and take most of the room that is left. The rest of
  // that room is for the tables beside the heap. But free cells may be of the wrong sizes, and so
  // once the limit is all but reached we no longer count on them.
  const std::int64_t room = limit_.room_bytes();
  const std::size_t held = peek(zone_.span_bytes) + spare_bytes();
  const std::size_t ceiling = room >= 0 ? held + room - room / 8 : excess(held, -room);
  poke(ceiling_bytes_, limit_.is_all_but_reached() ? 0 : ceiling);
  if (room < 0) trim_arena(zone_.number, wanted_spare_bytes());
}

std::size_t Policy::threshold_bytes() const {
  return std::min(peek(zone_.control.collection_threshold), kLastAddress / 8);
}

// If what is alive does not fit under the limit, collecting ever more often would not help.
std::size_t Policy::least_headroom_bytes() const {
  return std::max(threshold_bytes(), (peek(live_bytes_) + peek(root_bytes_)) / 16);
}

std::size_t Policy::goal_bytes() const {
  const std::size_t live = peek(live_bytes_);
  const std::size_t wanted = std::max({std::max(peek(goal_bytes_), live) + root_headroom_bytes(),
                                       live + threshold_bytes(), peek(minimum_heap_bytes)});
  return std::min(wanted, std::max(peek(ceiling_bytes_), live + least_headroom_bytes()));
}

std::size_t Policy::headroom_bytes() const { return excess(goal_bytes(), peek(live_bytes_)); }

double Policy::outside_growth(std::size_t headroom) const {
  if (!limit_.exists()) return outside.growth(headroom, kLastAddress / 2);
  const std::size_t room = std::max<std::int64_t>(limit_.room_bytes(), 0);
  return outside.growth(headroom, std::max(room, least_headroom_bytes()));
}

// A finalizer may hold something scarce, such as a descriptor. So once there are many new ones, we
// collect as soon as the cost of a collection is earned, however small the heap is.
bool Policy::are_finalizers_worth_collecting() const {
  const std::size_t count = peek(new_finalizers_);
  const std::size_t new_bytes = bytes_since_collection() + count * kTableEntryBytes;
  return count != 0 && count * kFinalizerThresholdBytes >= threshold_bytes() &&
         new_bytes >= peek(earned_headroom_bytes_) + root_headroom_bytes() &&
         peek(old_bytes_) + new_bytes >= peek(minimum_heap_bytes);
}

// Where destructors take far longer than marking does, frequent collections cost next to nothing,
// and little garbage waits for them. So we collect after each batch of objects, whose size follows
// from those two times. The first batch is the smallest, since nothing has been timed yet.
// Returns how much of the present batch has been made: at 1 a collection is due. The batch counts
// as no fewer than `at_least` objects.
double Policy::share_of_object_batch(std::size_t at_least) const {
  if (!zone_.space.has_object_spans() || heap_bytes() < peek(minimum_heap_bytes)) return 0;
  const std::size_t least = std::max<std::size_t>(threshold_bytes() / kObjectThresholdBytes, 1);
  return static_cast<double>(excess(outside.total_owners(), peek(objects_before_batch_))) /
         static_cast<double>(std::max({peek(object_batch_), least, at_least}));
}

void Policy::cycle_ended(Collection collection, Nanoseconds marking, Nanoseconds finalizing) {
  if (collection != Collection::kGenerational) full_marking_time_ = marking;
  const auto objects = static_cast<double>(objects_in_last_batch_);
  const double batch = objects * kFinalizingPerCollection *
                       static_cast<double>(full_marking_time_ + kHandOverTime) /
                       static_cast<double>(finalizing + 1);
  const bool is_bounded =
      finalizing != 0 && objects != 0 && batch < static_cast<double>(kLastAddress);
  poke(object_batch_, is_bounded ? static_cast<std::size_t>(batch) : kLastAddress);
}

// While all new garbage dies young, the heap does not grow, and no full collection would ever find
// that the old blocks have died. So we make one when the program has recycled a multiple of the
// heap. Each look that frees little makes the next wait four times as long.
bool Policy::is_old_heap_worth_another_look() const {
  const std::size_t old = peek(old_bytes_);
  const std::size_t goal = peek(goal_bytes_);
  // The peak may also have been found dead already, and have left only its goal behind.
  if (old < kSmallestShrunkBytes && goal < std::max(8 * old, kSmallestShrunkBytes)) return false;
  const std::size_t cost = std::max(std::max(old, goal / 2) + peek(root_bytes_), threshold_bytes());
  return peek(recycled_bytes_) >> (2 + 2 * peek(futile_looks_)) >= cost;
}

bool Policy::is_worth_marking_concurrently() const {
  const bool is_large = peek(old_bytes_) > kLargestPausedFullBytes;
  if (zone_.has_barriers()) return is_large;
  if (!zone_.may_track_pages()) return false;
  return zone_.always_tracks_pages() || (is_large && peek(old_bytes_) > peek(long_pause_bytes_) &&
                                         !is_far_behind() && peek(fulls_before_tracking_) == 0);
}

// A concurrent collection marks the roots twice, so it pays only if tracing takes longer than that.
void Policy::note_length_of_pause(Collection collection, const MarkingCost& cost) {
  poke(fulls_before_tracking_, std::max(fulls_before_tracking_, 1U) - 1);
  if (cost.was_tracking_futile) {
    poke(fulls_before_tracking_, kShortestTrackingRest << futile_trackings_);
    futile_trackings_ = std::min(futile_trackings_ + 1, kMostFutileTrackings);
  } else if (collection == Collection::kConcurrentFull) {
    futile_trackings_ = 0;
  }
  if (cost.procedure_calls > kMostProcedureCalls) {
    poke(long_pause_bytes_, ~std::size_t{0});
  } else if (collection == Collection::kFull) {
    const Nanoseconds bearable = std::max(kLongestPlainPause, 2 * cost.root_time);
    poke(long_pause_bytes_,
         cost.marked_bytes / (cost.tracing_time / kMicrosecond + 1) * (bearable / kMicrosecond));
  }
}

Collection Policy::due() const {
  const std::size_t young =
      excess(bytes_since_collection(), std::max<std::int64_t>(peek(new_retained_bytes_), 0));
  const std::size_t goal = goal_bytes();
  const std::size_t headroom = excess(goal, peek(live_bytes_));
  const Collection full =
      is_worth_marking_concurrently() ? Collection::kConcurrentFull : Collection::kFull;
  if (outside_growth(headroom) >= 1 || are_finalizers_worth_collecting() ||
      share_of_object_batch() >= 1 || is_old_heap_worth_another_look()) {
    return full;
  }
  // Even a generational collection scans all the roots, so it waits until that cost is earned.
  const std::size_t least_young = std::min(root_headroom_bytes(), headroom);
  if (young < std::max({threshold_bytes(), peek(not_before_bytes_), least_young})) {
    return Collection::kNone;
  }
  if (!zone_.has_barriers() &&
      (full == Collection::kFull || zone_.has(format::kCannotTrackPages))) {
    return heap_bytes() >= goal ? full : Collection::kNone;
  }

  // We start a full collection with a quarter of the headroom left, for local blocks and for what
  // is allocated during marking.
  if (heap_bytes() >= goal - headroom / 4) return full;
  if (!zone_.has_barriers() || peek(zone_.control.disable_generational) != 0 ||
      peek(fulls_before_generational_) != 0) {
    return Collection::kNone;
  }
  // With this many dirty cards, a generational collection would be a long pause for little gain. We
  // wait for the next full one.
  if (peek(dirty_cards_) >= 2 * kMostDirtyCards) return Collection::kNone;
  const bool young_is_full =
      young >= std::min(headroom / 2, kLargestYoungBytes) || peek(dirty_cards_) >= kMostDirtyCards;
  return young_is_full ? Collection::kGenerational : Collection::kNone;
}

bool Policy::is_far_behind() const {
  const std::size_t goal = goal_bytes();
  return heap_bytes() > goal + goal / 4 + kLargestYoungBytes;
}

Nanoseconds Policy::delay() const {
  // Only large blocks get far ahead, and for each of those a short delay is too little.
  if (peek(ceiling_bytes_) == 0 || is_far_behind()) return kDelayAtLimit;
  const std::size_t goal = goal_bytes();
  const double overrun =
      std::max(static_cast<double>(excess(heap_bytes(), goal)) / static_cast<double>(goal + 1),
               outside_growth(headroom_bytes()) - 1);
  const double least = zone_.cycle.is_outrun_by_writes() ? 1 : 0;
  return static_cast<Nanoseconds>(std::clamp(overrun * 4, least, 2.0) * kMillisecond);
}

// Nothing is swept while finalizers run, so all that is allocated meanwhile is extra. The program
// may take half of the headroom at once, and the rest as the finalizers get on. It is then slowed
// evenly, and the next collection finds no more garbage than this one did.
bool Policy::is_ahead_of_finalizers(std::size_t grace_bytes) const {
  const FinalizerWatch& finalizers = zone_.finalizer_watch;
  const std::size_t headroom = headroom_bytes();
  const bool has_room = !limit_.exists() || limit_.room_bytes() > 0;
  const double share = has_room ? (1 + finalizers.progress()) / 2 : 0;
  const double heap_share = static_cast<double>(excess(bytes_since_collection(), grace_bytes)) /
                            static_cast<double>(std::max(headroom, kMiB));
  // Far more than a batch may have died at once. The program may then make half as many objects as
  // are being finalized, so it is not held up for all of them, and the batches still shrink.
  const double object_share = share_of_object_batch(finalizers.expected() / 2);
  // A grace means that a finalizer has stalled. Waiting for it after each small batch would be
  // slow.
  const bool is_ahead_by_objects = grace_bytes == 0 && object_share > share;
  return heap_share > share || is_ahead_by_objects ||
         (outside.grown_bytes() > grace_bytes && outside_growth(headroom) > share);
}

std::size_t Policy::local_share_bytes() const {
  return excess(goal_bytes(), heap_bytes()) / std::clamp(peek(thread_count), 1U, 4 * processors_);
}

std::size_t Policy::wanted_spare_bytes() const {
  const std::size_t goal = goal_bytes();
  return excess(std::clamp(peek(ceiling_bytes_), goal, goal + goal / 4), peek(zone_.span_bytes));
}

bool Policy::is_worth_helpers(Collection collection) const {
  return (collection == Collection::kGenerational ? bytes_since_collection() : heap_bytes()) >=
         kSmallestHelpedBytes;
}

bool Policy::has_spare_processor() const { return peek(thread_count) < processors_; }

void Policy::collection_will_begin(Collection collection) {
  LIBAUTO_ASSERT(!has_stopped_world());
  if (collection != Collection::kGenerational && has_outside_memory_grown()) {
    outside.will_cause_collection();
  }
  // Scanning all modules' data has a cost however small the heap is. So where the heap is a small
  // part of the process, we let it grow further between collections.
  if (zone_.settings.roots.module_data) {
    process_headroom_bytes_ = std::min(resident_memory().bytes / 4, kMostHeadroomForProcessBytes);
  }
}

void Policy::concurrent_marking_began() {
  LIBAUTO_ASSERT(has_stopped_world());
  new_bytes_before_marking_ = bytes_since_collection();
}

void Policy::generational_marking_ended(bool was_requested, std::size_t marked_bytes) {
  poke(old_bytes_, old_bytes_ + marked_bytes);
  add(recycled_bytes_, excess(bytes_since_collection(), marked_bytes));
  if (was_requested || marked_bytes < bytes_since_collection() / 4 * 3) {
    futile_generationals_ = 0;
  } else {
    poke(fulls_before_generational_, 1U << futile_generationals_);
    futile_generationals_ = std::min(futile_generationals_ + 1, kLongestGenerationalRest);
  }
}

void Policy::full_marking_ended(Collection collection, bool was_requested,
                                const MarkingCost& cost) {
  const bool was_another_look = is_old_heap_worth_another_look();
  const std::size_t live = cost.marked_bytes;
  poke(fulls_before_generational_, std::max(fulls_before_generational_, 1U) - 1);
  note_length_of_pause(collection, cost);
  const std::size_t born_marked = collection == Collection::kConcurrentFull && zone_.has_barriers()
                                      ? excess(bytes_since_collection(), new_bytes_before_marking_)
                                      : 0;
  poke(old_bytes_, live + born_marked);
  poke(live_bytes_, live);

  // More headroom means fewer collections, so it grows with the cost of marking. An unscanned block
  // costs little to mark, and earns less.
  const std::size_t headroom = (live - cost.unscanned_bytes) / 3 * 2 + cost.unscanned_bytes / 4 +
                               peek(table_entries_) * kTableEntryBytes / 2;
  poke(earned_headroom_bytes_, headroom);
  // Growth since the last full collection may be a passing peak. It can cut the headroom to half,
  // until the next full collection shows that it has lasted.
  const std::size_t lasting_goal = std::exchange(last_full_goal_bytes_, live + headroom);
  const std::size_t goal = std::max(std::clamp(lasting_goal, live + headroom / 2, live + headroom),
                                    live + excess(process_headroom_bytes_, root_headroom_bytes()));
  // A program that has needed a large heap will likely need it again, so the goal shrinks slowly.
  // It shrinks faster from a peak that is far above, and at once if the heap has long been idle.
  const bool is_far_above = goal_bytes_ > std::max(8 * goal, kSmallestShrunkBytes);
  const std::size_t shrunk_goal = goal_bytes_ - goal_bytes_ / (is_far_above ? 2 : 32);
  poke(has_heap_shrunk_, was_another_look && goal < goal_bytes_ / 2);
  poke(goal_bytes_, was_requested || has_heap_shrunk_ ? goal : std::max(goal, shrunk_goal));

  if (live / 4 >= live_bytes_at_first_look_ || live <= live_bytes_at_first_look_ / 4) {
    live_bytes_at_first_look_ = live;
    poke(futile_looks_, 0);
  } else if (was_another_look) {
    poke(futile_looks_, std::min(futile_looks_ + 1, kMostFutileLooks));
  }
  poke(recycled_bytes_, 0);
  poke(new_finalizers_, 0);
}

void Policy::marking_ended(Collection collection, bool was_requested, const MarkingCost& cost) {
  LIBAUTO_ASSERT(has_stopped_world());
  poke(root_bytes_, cost.root_bytes);
  if (collection == Collection::kGenerational) {
    poke(has_heap_shrunk_, false);
    generational_marking_ended(was_requested, cost.marked_bytes);
  } else {
    full_marking_ended(collection, was_requested, cost);
  }
  outside.marking_ended(collection != Collection::kGenerational);
  objects_in_last_batch_ = outside.total_owners() - objects_before_batch_;
  poke(objects_before_batch_, outside.total_owners());
  poke(new_bytes_, 0);
  poke(new_retained_bytes_, 0);
  poke(freed_bytes_, 0);
  poke(dirty_cards_, 0);
  poke(not_before_bytes_, 0);
}

void Policy::collection_failed() {
  poke(not_before_bytes_, bytes_since_collection() + goal_bytes() / 4);
  poke(recycled_bytes_, 0);
  poke(new_finalizers_, 0);
  poke(object_batch_, kLastAddress);
  outside.start_afresh();
}

}  // namespace libauto
