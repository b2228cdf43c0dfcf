#include "libauto/collect/page_tracking.h"

#include <algorithm>

#include "libauto/collect/zone.h"
#include "libauto/os/assertions.h"
#include "libauto/os/log.h"

namespace libauto {
namespace {

// Each of these is about a millisecond of work. The kernel holds up page faults meanwhile.
constexpr std::size_t kBytesToChangeAtOnce = 32 * kMiB;
constexpr std::size_t kBytesToSearchAtOnce = 256 * kMiB;
constexpr std::size_t kBytesToRescanAtOnce = 2 * kMiB;

// A round that finds no more than this leaves the last pause little to do.
constexpr std::size_t kFewWrittenBytes = 2 * kMiB;
// Scanning more than this in the last pause would make it long.
constexpr std::size_t kManyWrittenBytes = 4 * kMiB;
constexpr unsigned kMostRounds = 16;

const Zone* tracked_zone;

Address arena_begin() { return published.arena.base; }
Address used_end() { return page_address(load(published.arena.used_pages)); }
Address reserved_end() { return page_address(published.arena.reserved_pages); }

}  // namespace

bool PageTracking::begin() {
  LIBAUTO_ASSERT(!is_on());
  // Pairs with the publish in release_some(): the last zone has released the arena.
  if (!compare_and_swap(tracked_zone, nullptr, &zone_)) return false;
  is_lost_ = is_futile_ = false;
  if (!kernel_.open({arena_begin(), reserved_end()})) {
    publish(tracked_zone, nullptr);
    lose_track();
    return false;
  }
  zone_.set(format::kTracksPages, true);
  zone_.set(format::kCannotTrackPages, false);
  enter(Stage::kProtecting);
  return true;
}

void PageTracking::enter(Stage stage) {
  poke(stage_, stage);
  cursor_ = arena_begin();
  rounds_ = 0;
  written_bytes_ = 0;
  poke(is_outrun_, false);
}

void PageTracking::lose_track() {
  if (zone_.logs(AUTO_LOG_UNUSUAL) && !zone_.has(format::kCannotTrackPages)) {
    log_line("%s: the kernel does not say which pages are written, so marking needs a long pause",
             zone_.name);
  }
  is_lost_ = true;
  zone_.set(format::kTracksPages, false);
  zone_.set(format::kCannotTrackPages, true);
}

// Protecting the pages of another zone would slow its stores. Free pages count as ours, since
// leaving them out would take a system call for each gap.
Range PageTracking::next_own_range(std::size_t most_bytes) const {
  const auto is_foreign = [&](Address page) {
    const std::uint32_t number = zone_number_at(page);
    return number != 0 && number != zone_.number;
  };
  const Address limit = std::min(used_end(), round_down(cursor_ + most_bytes, kHugePageBytes));
  Range range{cursor_, limit};
  if (zone_numbered(2) == nullptr) return range;
  while (range.begin < limit && is_foreign(range.begin)) range.begin += kSystemPageBytes;
  for (range.end = range.begin; range.end < limit && !is_foreign(range.end);) {
    range.end += kSystemPageBytes;
  }
  return range;
}

bool PageTracking::protect_some() {
  if (stage_ != Stage::kProtecting) return true;
  const Range range = next_own_range(kBytesToChangeAtOnce);
  if (!is_lost_ && !kernel_.protect(range)) lose_track();
  cursor_ = range.end;
  if (is_lost_ || cursor_ == used_end()) enter(Stage::kRescanning);
  return stage_ == Stage::kRescanning;
}

bool PageTracking::rescan_some() {
  LIBAUTO_ASSERT(stage_ == Stage::kRescanning);
  if (is_lost_) return true;
  last_scanned_whole_ = 0;
  const std::optional<Address> end =
      kernel_.visit_some(next_own_range(kBytesToSearchAtOnce), kBytesToRescanAtOnce,
                         WrittenPages::Then::kProtect, [&](Range written) { rescan(written); });
  if (!end) {
    lose_track();
    return true;
  }
  cursor_ = *end;
  if (cursor_ < used_end()) return false;

  cursor_ = arena_begin();
  const std::size_t found = std::exchange(written_bytes_, 0);
  const std::size_t before = std::exchange(written_bytes_before_, found);
  const bool is_gaining = ++rounds_ == 1 || found < before / 8 * 7;
  if (found <= kFewWrittenBytes || rounds_ >= kMostRounds) return true;
  if (is_gaining) return false;
  if (found <= kManyWrittenBytes) return true;
  if (is_outrun_) {
    is_futile_ = found > zone_.marked_bytes / 8;
    return true;
  }
  poke(is_outrun_, true);
  // The next round still finds what was written at full speed, so it need not gain either.
  written_bytes_before_ = 2 * found;
  return false;
}

// The pages stay written, since protecting them takes time and this pause is most likely the last.
void PageTracking::rescan_all() {
  LIBAUTO_ASSERT(has_stopped_world() && stage_ == Stage::kRescanning);
  last_scanned_whole_ = 0;
  Range rest{arena_begin(), used_end()};
  while (!is_lost_ && rest.size() != 0) {
    const std::optional<Address> end = kernel_.visit_some(
        rest, rest.size(), WrittenPages::Then::kLeave, [&](Range written) { rescan(written); });
    end ? static_cast<void>(rest.begin = *end) : lose_track();
  }
  rescan(rest);
  enter(Stage::kRescanning);
}

// An object with a layout is scanned whole, because a write to one of its pages may have changed
// which words count on the others. The pauses see to blocks with mark procedures.
void PageTracking::rescan(Range written) {
  written_bytes_ += written.size();
  const CellFinder finder(zone_.number);
  const bool has_layouts = zone_.classes.has_layouts();
  Range pending;  // Neighbouring marked blocks are scanned as one.
  for (Address next = written.begin; next < written.end;) {
    const Address page_end = std::min(round_down(next, kPageBytes) + kPageBytes, written.end);
    const Cell cell = finder.at(next);
    const Range part{next, cell ? std::min(cell.range().end, page_end) : page_end};
    next = part.end;
    if (!cell) continue;
    const std::uint8_t state = peek(*cell.state);
    if (life_of(state) != zone_.marked_life || (state & format::kUnscanned) != 0) continue;
    if (has_layouts && may_have_layout(state)) {
      if (std::exchange(last_scanned_whole_, cell.address) != cell.address) marker_.scan(cell);
      continue;
    }
    if (const ScanRule* rule = zone_.classes.rules.of(cell)) {
      if (rule->call == nullptr) rescan_by_map(*rule, cell.range(), part);
      continue;
    }
    if (part.begin != pending.end) marker_.scan_later(std::exchange(pending, part));
    pending.end = part.end;
  }
  marker_.scan_later(pending);
}

void PageTracking::rescan_by_map(const ScanRule& rule, Range block, Range part) {
  const std::size_t element_bytes = rule.period_words * kWordBytes;
  const std::size_t skipped =
      element_bytes != 0 ? (part.begin - block.begin) / element_bytes * element_bytes : 0;
  rule.for_each_mapped_range({block.begin + skipped, part.end}, [&](Range words) {
    if (words.end > part.begin) marker_.scan(Range{std::max(words.begin, part.begin), words.end});
  });
}

bool PageTracking::release_some() {
  if (stage_ == Stage::kOff) return true;
  if (stage_ != Stage::kReleasing) enter(Stage::kReleasing);
  if (cursor_ != reserved_end()) {
    const bool is_last = cursor_ + kBytesToChangeAtOnce >= used_end();
    const Range range{cursor_, is_last ? reserved_end() : cursor_ + kBytesToChangeAtOnce};
    kernel_.release(range);
    cursor_ = range.end;
    return false;
  }
  if (kernel_.restore_huge_page()) return false;
  kernel_.close();
  enter(Stage::kOff);
  publish(tracked_zone, nullptr);
  return true;
}

// The child's pages are not tracked, and its descriptors are about the parent's. Scanning
// all marked blocks again also makes up for the work that its other threads had queued.
void PageTracking::forget_in_child() {
  if (tracked_zone != &zone_) return;
  kernel_.close();
  if (stage_ == Stage::kOff) {
    tracked_zone = nullptr;
  } else if (zone_.is_marking()) {
    lose_track();
  }
}

}  // namespace libauto
