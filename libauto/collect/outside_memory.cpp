#include "libauto/collect/outside_memory.h"

#include <algorithm>

#include "libauto/collect/zone.h"
#include "libauto/os/malloc_memory.h"
#include "libauto/os/virtual_memory.h"

namespace libauto {
namespace {

// An estimate takes in all that the program allocates for other reasons, so a small one means
// little.
constexpr std::size_t kLeastEstimatedAllowance = 16 * kMiB;
// With this many, reporting adds about two nanoseconds to each object.
constexpr std::size_t kMostObjectsUnreported = 32;
// Larger reports are cut to this, so that no sum overflows.
constexpr std::int64_t kLargestReport = std::int64_t{1} << 46;

std::size_t excess(std::int64_t value, std::int64_t over) {
  return std::max<std::int64_t>(value - over, 0);
}

}  // namespace

void OutsideMemory::report(std::int64_t bytes, bool is_from_finalizer) {
  bytes = std::clamp(bytes, -kLargestReport, kLargestReport);
  std::int64_t total = add(reported_bytes_, bytes);
  if (bytes >= 0) return;
  if (total < 0) poke(reported_bytes_, total = 0);
  // When marking ended we counted everything as alive. Its finalizers now show what was not.
  const bool was_counted_live = is_from_finalizer && peek(last_was_full_);
  const std::int64_t live = peek(reported_live_bytes_) + (was_counted_live ? bytes : 0);
  poke(reported_live_bytes_, std::clamp<std::int64_t>(live, 0, total));
}

std::size_t OutsideMemory::most_objects_unreported() const {
  const std::size_t each = peek(bytes_per_owner_);
  return each <= kMiB / kMostObjectsUnreported ? kMostObjectsUnreported
                                               : std::max<std::size_t>(kMiB / each, 1);
}

void OutsideMemory::note_resident(std::size_t process_bytes) {
  if (process_bytes == 0) return;
  std::size_t heap_bytes = spare_bytes();
  for_each_zone([&](const Zone& zone) { heap_bytes += peek(zone.span_bytes); });
  // Parts of a heap may be untouched, so the difference can be less than nothing.
  const auto bytes = static_cast<std::int64_t>(process_bytes - std::min(process_bytes, heap_bytes));
  poke(resident_bytes_, bytes);
  if (bytes < peek(resident_baseline_)) poke(resident_baseline_, bytes);
}

std::size_t OutsideMemory::reported_growth() const {
  return excess(peek(reported_bytes_), peek(reported_live_bytes_));
}

std::size_t OutsideMemory::estimated_growth() const {
  const std::size_t seen = excess(peek(resident_bytes_), peek(resident_baseline_));
  return std::max(seen, peek(new_owners_) * peek(bytes_per_owner_));
}

std::size_t OutsideMemory::grown_bytes() const {
  return std::max(reported_growth(), estimated_growth());
}

double OutsideMemory::growth(std::size_t headroom, std::size_t room) const {
  const auto share = [&](std::size_t grown, std::size_t allowance) {
    return grown == 0
               ? 0
               : static_cast<double>(grown) / static_cast<double>(std::min(allowance, room) + 1);
  };
  return std::max(share(reported_growth(), headroom + peek(reported_live_bytes_) / 2),
                  share(estimated_growth(),
                        std::max(headroom, kLeastEstimatedAllowance) + peek(live_bytes_) / 2));
}

void OutsideMemory::will_cause_collection() {
  // A program that reports its memory may cause many small collections, and needs no estimate.
  if (estimated_growth() < std::min(reported_growth(), kLeastEstimatedAllowance)) return;
  poke(has_caused_collection_, true);
  const std::size_t owners = peek(new_owners_);
  if (const std::optional<MallocTotals> totals = malloc_totals(); totals && owners != 0) {
    const std::size_t before = std::min(peek(malloc_baseline_), totals->used_bytes);
    poke(bytes_per_owner_, (totals->used_bytes - before) / owners);
    poke(malloc_baseline_, totals->used_bytes);
  }
}

void OutsideMemory::marking_ended(bool was_full) {
  poke(last_was_full_, was_full);
  if (!was_full) return;
  poke(reported_live_bytes_, peek(reported_bytes_));
  poke(new_owners_, 0);
  if (!compare_and_swap(has_caused_collection_, true, false)) return;
  // This stands until the finalizers have run, which a program that defers them may never let
  // happen.
  poke(resident_baseline_, peek(resident_bytes_));
  poke(live_bytes_, peek(resident_bytes_));
  poke(awaits_finalizers_, true);
}

void OutsideMemory::measure() {
  note_resident(resident_memory().anonymous_bytes);
  poke(resident_baseline_, peek(resident_bytes_));
}

void OutsideMemory::finalizers_have_run(std::size_t headroom) {
  if (!peek(awaits_finalizers_) || !compare_and_swap(awaits_finalizers_, true, false)) return;
  measure();
  const auto resident = static_cast<std::size_t>(peek(resident_bytes_));
  const MallocTotals totals = malloc_totals().value_or(MallocTotals{});
  // Not all that is in use need be resident, nor all that is resident come from malloc.
  const std::size_t in_use = std::max(std::min(totals.used_bytes, resident),
                                      resident - std::min(resident, totals.free_bytes));
  // The program has gone on allocating while the finalizers ran, and that is not known to be alive.
  // We count objects afresh, so that the next estimate rests on a time without finalizers.
  const std::size_t live =
      in_use - std::min(peek(new_owners_) * peek(bytes_per_owner_), in_use / 2);
  poke(live_bytes_, live);
  poke(new_owners_, 0);
  poke(malloc_baseline_, totals.used_bytes);
  // Growth that fills malloc's holes does not show in the resident size. If objects turn out to own
  // more than we have learnt, the holes would grow at each collection, so we keep them small.
  if (resident - in_use > 2 * std::max(headroom, kLeastEstimatedAllowance) + live) {
    trim_malloc();
    measure();
  }
}

void OutsideMemory::start_afresh() {
  measure();
  poke(live_bytes_, peek(resident_bytes_));
  poke(new_owners_, 0);
  poke(reported_live_bytes_, peek(reported_bytes_));
  poke(has_caused_collection_, false);
}

}  // namespace libauto
