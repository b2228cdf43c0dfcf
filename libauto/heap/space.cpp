#include "libauto/heap/space.h"

#include <algorithm>
#include <cstring>

#include "libauto/heap/cards.h"
#include "libauto/heap/states.h"
#include "libauto/os/assertions.h"
#include "libauto/os/virtual_memory.h"

namespace libauto {
namespace {

// Bounds how long an allocation sweeps for, to about a quarter of a millisecond. Past that the heap
// grows by one span, which is a thousandth of what was swept.
constexpr int kMostSpansSweptForOne = 1024;
constexpr int kSpansInSlice = 256;

Range guard_of(PageNumber span) {
  return {span_range(span).end, span_range(span).end + kPageBytes};
}

}  // namespace

PageRun Space::take_span(unsigned bin, const Thread& owner) {
  const DataLock lock(monitor);
  const std::size_t page_count = size_class_of_bin(bin).page_count;
  const std::size_t enough = zone_.span_bytes - std::min(zone_.span_bytes, page_count * kPageBytes);
  int spans_left = kMostSpansSweptForOne;
  sweep_until(
      [&] { return available_[bin] != 0 || zone_.span_bytes <= enough || spans_left-- == 0; });
  PageRun run;
  if (available_[bin] == 0) {
    run = open_span(bin, page_count);
    if (run.first == 0) sweep_until([] { return false; });
    if (run.first == 0 && available_[bin] == 0) run = open_span(bin, page_count);
  }
  if (run.first == 0 && available_[bin] != 0) {
    run = {available_[bin], false};
    SpanRecord& span = span_record(run.first);
    available_[bin] = span.next_available;
    if (has_flag(span, kHasHoles)) span.free_cells = span.cell_count - count_used_cells(run.first);
    clear_flags(span, kListed | kHasHoles);
    set_flags(span, kTouched);
  }
  // Other threads read the owner without ordering. They only ask whether it is they themselves.
  if (run.first != 0) publish(span_record(run.first).owner, address_of(&owner));
  return run;
}

void Space::give_back(PageNumber span, bool is_full) {
  const DataLock lock(monitor);
  SpanRecord& record = span_record(span);
  publish(record.owner, 0);
  place(span, is_full && !has_flag(record, kHasHoles) ? record.cell_count : count_used_cells(span));
}

PageRun Space::open_large_span(std::size_t bytes, bool is_object) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  // We finish the sweep first. Any unswept span may free the pages that would make room, and
  // without them the heap would have to grow.
  sweep_until([] { return false; });
  const unsigned bin = is_object ? kLargeObjectBin : kLargeBin;
  for (PageNumber* link = &emptied_large_; *link != 0; link = &span_record(*link).next_available) {
    const std::size_t room = span_range(*link).size();
    if (span_record(*link).bin == bin && room >= bytes && room - bytes <= bytes / 2) {
      return {std::exchange(*link, span_record(*link).next_available), false};
    }
  }
  return open_span(bin, round_up(bytes, kPageBytes) / kPageBytes);
}

void Space::free(const Cell& block, format::Ending ending) {
  LIBAUTO_ASSERT(is_busy());
  if (quarantine_.is_on()) [[unlikely]] {
    const DataLock lock(monitor);
    quarantine_.add(block, ending);
    if (!holds_freed_cells()) release_from_quarantine();
    return;
  }
  if (poisons) std::memset(pointer_to(block.address), kPoisonByte, block.bytes);
  if (!holds_freed_cells()) return make_free(block);
  set_flags(block.span(), kHasHeldCells);
  publish(*block.state, format::kQuarantined);
}

std::size_t Space::prepare_to_free(PageNumber span, Life first, Life second,
                                   format::Ending ending) {
  if (!quarantine_.is_on()) [[likely]] {
    if (poisons) poison_cells(span, first, second);
    return 0;
  }
  const DataLock lock(monitor);
  const std::size_t before = quarantine_.cell_count();
  for_each_used_cell(span, [&](const Cell& cell) {
    if (cell.life() == first || cell.life() == second) quarantine_.add(cell, ending);
  });
  return quarantine_.cell_count() - before;
}

void Space::release_from_quarantine() {
  if (!quarantine_.is_on()) return;
  const DataLock lock(monitor);
  while (const Cell cell = quarantine_.take_overdue()) make_free(cell);
}

void Space::make_free(const Cell& block) {
  SpanRecord& span = block.span();
  if (peek(span.owner) == address_of(this_thread)) {
    // The owner needs no lock, since nobody else allocates from its span or sweeps it.
    publish(*block.state, 0);
    set_flags(span, kHasHoles);
    return;
  }
  const DataLock lock(monitor);
  // Pairs with acquire_states(), since the span's owner may find the cell free and zero it.
  publish(*block.state, 0);
  set_flags(span, kTouched | kHasHoles);
  // If the span has an owner or is still to be swept, the free cell is counted when it is given
  // back or swept.
  if (span.owner != 0 || span.swept_epoch != zone_.epoch) return;
  if (span.bin >= kLargeBin) {
    if (may_close_spans()) return close_span(block.first_page);
    span.next_available = std::exchange(emptied_large_, block.first_page);
  } else if (!has_flag(span, kListed)) {
    list(block.first_page);
  }
}

void Space::change_state(const Cell& block, std::uint8_t clear, std::uint8_t set) {
  const DataLock lock(monitor);
  // The monitor keeps the sweeper out. Markers and barriers take no lock, so we race with their
  // compare-and-swap.
  std::uint8_t state = 0;
  do {
    state = peek(*block.state);
  } while (state != 0 && !compare_and_swap(*block.state, state, (state & ~clear) | set));
}

void Space::condemn_unmarked(format::Ending collection) {
  LIBAUTO_ASSERT(has_stopped_world() && zone_.phase == format::Phase::kFinalizing);
  LIBAUTO_ASSERT(sweep_cursor_ == 0);
  const DataLock lock(monitor);
  std::fill(std::begin(available_), std::end(available_), 0);
  emptied_large_ = 0;  // The sweep closes them.
  sweeps_untouched_ = collection.kind == format::EventKind::kFullCollection;
  last_collection_ = collection;
  totals_ = {};
  // Pairs with the load in is_dead(), for a thread that this pause has not stopped.
  publish(zone_.epoch, zone_.epoch + 1);
}

void Space::allow_sweeping() {
  LIBAUTO_ASSERT(monitor.is_held_by_caller() && zone_.phase == format::Phase::kIdle);
  sweep_cursor_ = 1;
  while (emptied_large_ != 0) {
    close_span(std::exchange(emptied_large_, span_record(emptied_large_).next_available));
  }
}

SweepTotals Space::finish_sweeping() {
  // We sweep in slices, and leave the monitor between them, so that allocations and pauses can go
  // on.
  for (;;) {
    {
      const DataLock lock(monitor);
      if (sweep_cursor_ == 0) return totals_;
      int spans_left = kSpansInSlice;
      sweep_until([&] { return spans_left-- == 0; });
    }
    monitor.let_others_in();
  }
}

void Space::sweep_early(PageNumber span) {
  const DataLock lock(monitor);
  // Another thread may have swept and closed the span since the caller looked.
  const format::PageRecord& page = page_record(span);
  if (sweep_cursor_ != 0 && page.zone == zone_.number && page.first_page == span) sweep(span);
}

Census Space::take_census() {
  finish_sweeping();
  const DataLock lock(monitor);
  Census census;
  for_each_span(zone_.number, [&](PageNumber span) {
    const std::size_t used = count_used_cells(span);
    census.blocks += used;
    census.bytes += used * span_cell_bytes(span);
  });
  return {census.blocks - quarantine_.cell_count(), census.bytes - quarantine_.bytes()};
}

PageRun Space::open_span(unsigned bin, std::size_t page_count) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  const std::size_t bytes = page_count * kPageBytes;
  const std::size_t limit = peek(zone_.heap_limit_bytes);
  if (limit != 0 && zone_.span_bytes + bytes > limit) return {};
  const bool is_large = bin >= kLargeBin;
  const bool is_guarded = is_large && guards_large_blocks;
  const PageRun run = take_pages(page_count + (is_guarded ? 1 : 0));
  if (run.first == 0) return {};

  const std::uint32_t cell_bytes = is_large ? 0 : size_class_of_bin(bin).cell_bytes;
  const std::uint16_t cell_count = is_large ? 1 : size_class_of_bin(bin).cell_count;
  span_record(run.first) = {.page_count = static_cast<std::uint32_t>(page_count),
                            .cell_count = cell_count,
                            .swept_epoch = zone_.epoch,
                            .free_cells = is_large ? std::uint16_t{0} : cell_count,
                            .bin = static_cast<std::uint8_t>(bin),
                            .flags = kTouched};
  if (is_guarded) {
    set_flags(span_record(run.first), kGuarded);
    set_guard(guard_of(run.first), true);
  }
  if (exempts_all_cards) fill_cards(span_range(run.first), format::kExemptCard);
  const std::uint32_t reciprocal = is_large ? 0 : format::reciprocal_of(cell_bytes);
  for (PageNumber page = run.first + page_count; page-- > run.first;) {
    format::PageRecord& record = page_record(page);
    record.first_page = run.first;
    record.reciprocal = reciprocal;
    record.cell_bytes = cell_bytes;
    // Pairs with the loads in CellFinder::page_at(), zone_number_at() and visit_spans_from().
    publish(record.zone, zone_.number);
  }
  poke(zone_.span_bytes, zone_.span_bytes + bytes);
  poke(peak_span_bytes_, std::max(peak_span_bytes_, zone_.span_bytes));
  if (holds_objects(bin)) poke(has_object_spans_, true);
  return run;
}

void Space::close_span(PageNumber span) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  const std::size_t page_count = span_record(span).page_count;
  for (PageNumber page = span; page < span + page_count; ++page) publish(page_record(page).zone, 0);
  fill_cards(span_range(span), format::kCleanCard);
  poke(zone_.span_bytes, zone_.span_bytes - page_count * kPageBytes);
  const bool is_guarded = has_flag(span_record(span), kGuarded);
  if (is_guarded) set_guard(guard_of(span), false);
  release_pages(span, page_count + (is_guarded ? 1 : 0));
}

// Markers and finalization walk the spans without the monitor. While they do, no span may close, or
// its pages could become part of another span under them.
bool Space::may_close_spans() const {
  const format::Phase phase = peek(zone_.phase);
  return phase == format::Phase::kIdle || phase == format::Phase::kPaused;
}

void Space::place(PageNumber span, std::size_t used_cells) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  SpanRecord& record = span_record(span);
  clear_flags(record, kListed | kHasHoles);
  record.free_cells = record.cell_count - used_cells;
  if (used_cells == 0 && may_close_spans()) {
    close_span(span);
  } else if (record.bin < kLargeBin && record.free_cells * 32U >= record.cell_count) {
    list(span);  // A span with under 1/32 of its cells free is not worth a refill.
  }
}

void Space::list(PageNumber span) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  SpanRecord& record = span_record(span);
  set_flags(record, kListed);
  record.next_available = std::exchange(available_[record.bin], span);
}

void Space::sweep(PageNumber span) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller() && peek(zone_.phase) == format::Phase::kIdle);
  LIBAUTO_ASSERT(peek(span_record(span).owner) == 0 ||
                 span_record(span).swept_epoch == zone_.epoch);
  SpanRecord& record = span_record(span);
  if (record.swept_epoch == zone_.epoch) return;
  const std::size_t cell_bytes = span_cell_bytes(span);
  std::size_t used = record.cell_count - record.free_cells;
  if (has_flag(record, kHasHeldCells)) {
    relabel(span, {format::kQuarantined, format::kFree}, {}, Neighbours::kQuiet);
    clear_flags(record, kHasHeldCells);
  }
  if (may_hold_dead_cells(span)) {
    const auto unmarked = static_cast<Life>(zone_.marked_life ^ 1);
    const std::size_t held = prepare_to_free(span, format::kYoung, unmarked, last_collection_);
    const Tally tally = relabel(span, {format::kYoung, format::kFree}, {unmarked, format::kFree},
                                Neighbours::kQuiet);
    used = tally.used;
    totals_.freed_blocks += held + tally.first + tally.second;
    totals_.freed_bytes += (held + tally.first + tally.second) * cell_bytes;
    clear_flags(record, kTouched);
  }
  if (quarantine_.is_on()) {
    for_each_used_cell(span, [&](const Cell&) { totals_.kept_bytes += cell_bytes; });
  } else {
    totals_.kept_bytes += used * cell_bytes;
  }
  // Pairs with the loads in is_dead() and may_hold_dead_cells().
  publish(record.swept_epoch, zone_.epoch);
  place(span, used);
}

void Space::sweep_until(FunctionRef<bool()> done) {
  if (sweep_cursor_ == 0 || done()) return;
  sweep_cursor_ = visit_spans_from(zone_.number, sweep_cursor_, [&](PageNumber span) {
    sweep(span);
    release_from_quarantine();
    return !done();
  });
}

}  // namespace libauto
