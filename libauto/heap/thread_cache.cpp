#include "libauto/heap/thread_cache.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "libauto/heap/cards.h"
#include "libauto/heap/states.h"
#include "libauto/heap/store_log.h"
#include "libauto/os/assertions.h"

namespace libauto {
namespace {

void push(PageNumber& list, PageNumber span) {
  span_record(span).next_available = std::exchange(list, span);
}

PageNumber pop(PageNumber& list) {
  return list == 0 ? 0 : std::exchange(list, span_record(list).next_available);
}

}  // namespace

bool ThreadCache::advance(unsigned bin) {
  LIBAUTO_ASSERT(may_use_state_of(owner_));
  if (spans_[bin] == 0) return false;
  if (runs_[bin].cursor != run_ends_[bin]) {
    let_out_run(bin);
    return true;
  }
  const std::uint8_t* states = span_states(spans_[bin]);
  const std::size_t count = size_class_of_bin(bin).cell_count;
  const std::size_t index = next_free_cell(states, runs_[bin].state - states, count);
  if (index == count) return false;
  begin_run(bin, index, false);
  return true;
}

std::size_t ThreadCache::refill(unsigned bin, std::uint16_t likely_type) {
  LIBAUTO_ASSERT(may_use_state_of(owner_));
  PageRun next{pop(partial_[bin])};
  if (next.first == 0) {
    next.first = pop(spare_[bin]);
    if (next.first == 0) {
      const DataLock lock(space_.monitor);
      const PageNumber used_up = std::exchange(spans_[bin], 0);
      if (!keeps_local_blocks() && used_up != 0) space_.give_back(used_up, true);
      next = space_.take_span(bin, owner_);
      if (next.first == 0) return 0;
    }
    if (keeps_local_blocks()) span_record(next.first).next_owned = std::exchange(used_, next.first);
  }
  SpanRecord& span = span_record(next.first);
  if (span.free_cells == span.cell_count) span.common_type = likely_type;
  spans_[bin] = next.first;
  runs_[bin] = {.cell_bytes = size_class_of_bin(bin).cell_bytes,
                .common_type = span.common_type,
                .birth = birth_};
  begin_run(bin, next_free_cell(span_states(next.first), 0, span.cell_count), next.is_zeroed);
  return std::size_t{span.free_cells} * runs_[bin].cell_bytes;
}

void ThreadCache::begin_run(unsigned bin, std::size_t index, bool is_zeroed) {
  Run& run = runs_[bin];
  const PageNumber span = spans_[bin];
  std::uint8_t* states = span_states(span);
  const std::size_t count = size_class_of_bin(bin).cell_count;
  const std::size_t end = one_cell_at_a_time_ ? index + 1 : next_used_cell(states, index, count);
  acquire_states(states, index, end);
  run.state = states + index;
  run.cursor = page_address(span) + index * run.cell_bytes;
  const Address run_end = run_ends_[bin] = page_address(span) + end * run.cell_bytes;
  if (!is_zeroed && run.cell_bytes > kLargestLateZeroedBytes) {
    std::memset(pointer_to(run.cursor), 0, run_end - run.cursor);
  }
  forget_stores({run.cursor, run_end});
  // While the zone marks, even a store into a local block needs the barrier.
  if (keeps_local_blocks() && !space_.is_marking()) {
    fill_cards({run.cursor, end == count ? span_range(span).end : run_end}, format::kExemptCard);
  }
  let_out_run(bin);
}

void ThreadCache::let_out_run(unsigned bin) {
  Run& run = runs_[bin];
  run.limit = run_ends_[bin];
  if (!holds_objects(bin)) return;
  run.limit = std::min(run.limit, run.cursor + objects_at_a_time * run.cell_bytes);
  granted_objects += static_cast<std::uint32_t>(run.limit - run.cursor) / run.cell_bytes;
}

void ThreadCache::forget_runs() {
  std::fill(std::begin(runs_), std::end(runs_), Run{});
  std::fill(std::begin(spans_), std::end(spans_), 0);
  std::fill(std::begin(run_ends_), std::end(run_ends_), 0);
  std::fill(std::begin(partial_), std::end(partial_), 0);
}

void ThreadCache::recycle(FunctionRef<Swept(PageNumber)> sweep) {
  LIBAUTO_ASSERT(may_use_state_of(owner_));
  give_back_spares();
  forget_runs();
  for (PageNumber next = std::exchange(used_, 0); next != 0;) {
    const PageNumber span = std::exchange(next, span_record(next).next_owned);
    SpanRecord& record = span_record(span);
    const Swept swept = sweep(span);
    record.free_cells = record.cell_count - swept.used_cells;
    const bool has_room = record.free_cells * 8U >= record.cell_count;
    if (swept.has_local_blocks) {
      record.next_owned = std::exchange(used_, span);
      if (has_room) push(partial_[record.bin], span);
    } else if (has_room) {
      push(spare_[record.bin], span);
    } else {
      end_exemption(span_range(span));
      space_.give_back(span);
    }
  }
}

void ThreadCache::give_back_spares() {
  for (PageNumber& list : spare_) {
    while (const PageNumber span = pop(list)) {
      end_exemption(span_range(span));
      space_.give_back(span);
    }
  }
}

void ThreadCache::give_all_back(FunctionRef<void(PageNumber)> globalize) {
  LIBAUTO_ASSERT(may_use_state_of(owner_));
  const DataLock lock(space_.monitor);
  give_back_spares();
  for (PageNumber next = std::exchange(used_, 0); next != 0;) {
    const PageNumber span = std::exchange(next, span_record(next).next_owned);
    end_exemption(span_range(span));
    globalize(span);
    space_.give_back(span);
  }
  for (const PageNumber span : spans_) {
    if (!keeps_local_blocks() && span != 0) space_.give_back(span);
  }
  forget_runs();
}

}  // namespace libauto
