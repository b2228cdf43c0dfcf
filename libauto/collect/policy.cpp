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
// These two bound the pause of a generational collection.
constexpr std::size_t kLargestYoungBytes = 16 * kMiB;
constexpr std::size_t kMostDirtyCards = 8192;
constexpr unsigned kLongestGenerationalRest = 4;  // As a power of two.
constexpr std::size_t kSmallestHelpedBytes = 2 * kMiB;
constexpr std::size_t kMostHeadroomForProcessBytes = 8 * kMiB;

}  // namespace

void Policy::report(std::int64_t bytes) {
  if (add(new_bytes_, bytes) < 0) poke(new_bytes_, 0);
  if (bytes > 0) add(total_bytes_, bytes);
}

std::size_t Policy::bytes_since_collection() const {
  return std::max<std::int64_t>(peek(new_bytes_), 0);
}

std::size_t Policy::goal_bytes() const {
  const std::size_t threshold =
      std::min(peek(zone_.control.collection_threshold), kLastAddress / 4);
  return std::max({peek(goal_bytes_), peek(live_bytes_) + threshold, peek(minimum_heap_bytes)});
}

Collection Policy::due() const {
  const std::size_t young = bytes_since_collection();
  if (young < std::max(peek(zone_.control.collection_threshold), peek(not_before_bytes_))) {
    return Collection::kNone;
  }
  const std::size_t goal = goal_bytes();
  if (!zone_.tracks_writes()) return heap_bytes() >= goal ? Collection::kFull : Collection::kNone;

  const std::size_t headroom = goal - std::min(goal, peek(live_bytes_));
  // The headroom is how far the heap may grow between full collections. We start one with a quarter
  // of it left, for local blocks and for what is allocated during marking.
  if (heap_bytes() >= goal - headroom / 4) {
    return peek(old_bytes_) > kLargestPausedFullBytes ? Collection::kConcurrentFull
                                                      : Collection::kFull;
  }
  if (peek(zone_.control.disable_generational) != 0 || peek(fulls_before_generational_) != 0) {
    return Collection::kNone;
  }
  // With this many dirty cards, a generational collection would be a long pause for little gain. We
  // wait for the next full one.
  if (peek(dirty_cards_) >= 2 * kMostDirtyCards) return Collection::kNone;
  const bool young_is_full =
      young >= std::min(headroom / 2, kLargestYoungBytes) || peek(dirty_cards_) >= kMostDirtyCards;
  return young_is_full ? Collection::kGenerational : Collection::kNone;
}

Nanoseconds Policy::delay() const {
  const std::size_t goal = goal_bytes();
  const std::size_t heap = heap_bytes();
  if (heap <= goal) return 0;
  // The delay is always short, because a finalizer may be waiting for a lock that the allocating
  // thread holds.
  const double excess = static_cast<double>(heap - goal) / static_cast<double>(goal);
  return static_cast<Nanoseconds>(std::min(excess * 4, 2.0) * kMillisecond);
}

std::size_t Policy::local_share_bytes() const {
  const std::size_t goal = goal_bytes();
  return (goal - std::min(goal, heap_bytes())) /
         std::clamp(peek(thread_count), 1U, 4 * processors_);
}

std::size_t Policy::wanted_spare_bytes() const {
  const std::size_t wanted = goal_bytes() + goal_bytes() / 4;
  return wanted - std::min(wanted, peek(zone_.span_bytes));
}

bool Policy::is_worth_helpers(Collection collection) const {
  return (collection == Collection::kGenerational ? bytes_since_collection() : heap_bytes()) >=
         kSmallestHelpedBytes;
}

// Scanning all modules' data has a cost however small the heap is. So where the heap is a small
// part of the process, we let it grow further between collections.
void Policy::collection_will_begin() {
  LIBAUTO_ASSERT(!has_stopped_world());
  if (!zone_.settings.roots.module_data) return;
  least_headroom_bytes_ = std::min(resident_bytes() / 4, kMostHeadroomForProcessBytes);
}

void Policy::concurrent_marking_began() {
  LIBAUTO_ASSERT(has_stopped_world());
  new_bytes_before_marking_ = bytes_since_collection();
}

void Policy::marking_ended(Collection collection, bool was_requested, std::size_t marked_bytes,
                           std::size_t unscanned_bytes) {
  LIBAUTO_ASSERT(has_stopped_world());
  if (collection == Collection::kGenerational) {
    poke(old_bytes_, old_bytes_ + marked_bytes);
    if (was_requested || marked_bytes < bytes_since_collection() / 4 * 3) {
      futile_generationals_ = 0;
    } else {
      poke(fulls_before_generational_, 1U << futile_generationals_);
      futile_generationals_ = std::min(futile_generationals_ + 1, kLongestGenerationalRest);
    }
  } else {
    poke(fulls_before_generational_, std::max(fulls_before_generational_, 1U) - 1);
    const std::size_t now_new = bytes_since_collection();
    const std::size_t born_marked = collection == Collection::kConcurrentFull
                                        ? now_new - std::min(now_new, new_bytes_before_marking_)
                                        : 0;
    poke(old_bytes_, marked_bytes + born_marked);
    // More headroom means fewer collections, so it grows with the cost of marking. An unscanned
    // block costs little to mark, and earns less.
    const std::size_t headroom = (marked_bytes - unscanned_bytes) / 3 * 2 + unscanned_bytes / 4;
    // Growth since the last full collection may be a passing peak. It can cut the headroom to half,
    // until the next full collection shows that it has lasted.
    const std::size_t lasting_goal = std::exchange(last_full_goal_bytes_, marked_bytes + headroom);
    const std::size_t goal =
        std::max(std::clamp(lasting_goal, marked_bytes + headroom / 2, marked_bytes + headroom),
                 marked_bytes + least_headroom_bytes_);
    poke(live_bytes_, marked_bytes);
    // A program that has needed a large heap will likely need it again: shrink it slowly.
    poke(goal_bytes_, was_requested ? goal : std::max(goal, goal_bytes_ - goal_bytes_ / 32));
  }
  poke(new_bytes_, 0);
  poke(dirty_cards_, 0);
  poke(not_before_bytes_, 0);
}

void Policy::collection_failed() {
  poke(not_before_bytes_, bytes_since_collection() + goal_bytes() / 4);
}

}  // namespace libauto
