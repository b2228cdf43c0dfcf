#include "libauto/collect/pushes.h"

#include "libauto/collect/zone.h"
#include "libauto/heap/states.h"
#include "libauto/os/assertions.h"

namespace libauto {
namespace {

// A program may push every pointer in its heap. The record may take 1.5 MiB, and a tenth of the
// heap's size on top of that.
constexpr std::size_t kEntriesForAnyHeap = 65536;
constexpr std::size_t kHeapBytesForEntry = 10 * sizeof(format::PushEntry);

}  // namespace

Pushes::RootCallback Pushes::root_callback() const {
  const Address slot = load(zone_.root_callback_slot);
  const Address callback = slot != 0 ? read_word(slot) : 0;
  return callback != zone_.idle_root_callback ? reinterpret_cast<RootCallback>(callback) : nullptr;
}

void Pushes::call(Address holder, Range ignored, FunctionRef<void()> code) noexcept {
  LIBAUTO_ASSERT(has_stopped_world() && !is_calling_);
  holder_ = holder;
  ignored_ = ignored;
  is_calling_ = true;
  code();
  is_calling_ = false;
}

std::size_t Pushes::begin_pause(bool has_earlier_marks) {
  publish(zone_.push_record, format::PushRecord::kPartial);
  entries_.clear();
  deferred_.clear();
  most_entries_ = kEntriesForAnyHeap + zone_.span_bytes / kHeapBytesForEntry;
  has_dropped_entries_ = false;
  range_bytes_ = procedure_calls_ = 0;
  if (has_earlier_marks && zone_.classes.rules.has_procedures()) {
    for_each_span(zone_.number, [&](PageNumber span) {
      if (!has_cell_of_type(span, format::kPointersOnly)) return;
      for_each_used_cell(span, [&](const Cell& block) {
        if (block.life() == zone_.marked_life && zone_.classes.rules.has_procedure(block)) {
          call_procedure(block);
        }
      });
    });
  }
  if (const RootCallback callback = root_callback()) call_for_roots(callback);
  return range_bytes_;
}

void Pushes::call_procedure(const Cell& block, Range ignored) {
  const ScanRule& rule = *zone_.classes.rules.of(block);
  ++procedure_calls_;
  call(block.address, ignored,
       [&] { rule.call(pointer_to(block.address), block.bytes, rule.context); });
}

void Pushes::call_or_defer_procedure(const Cell& block) {
  if (has_stopped_world()) return call_procedure(block);
  const DataLock lock(zone_.mark_pool.monitor);
  deferred_.push_back(block.address);
}

// No helper is at work between drains, so this needs no lock.
bool Pushes::call_deferred_procedures() {
  if (deferred_.empty()) return false;
  const CellFinder finder(zone_.number);
  for (const Address block : deferred_) call_procedure(finder.at(block));
  deferred_.clear();
  return true;
}

void Pushes::marking_ended() {
  if (!has_dropped_entries_) publish(zone_.push_record, format::PushRecord::kComplete);
}

void Pushes::push(Address value, Address slot) {
  if (!is_in_call() || ignored_.contains(value)) return;
  const Cell block = CellFinder(zone_.number).at(value);
  if (!block || !format::is_block(block.life())) return;
  if (entries_.size() < most_entries_) {
    entries_.add({value, slot, holder_});
  } else {
    has_dropped_entries_ = true;
  }
  if (block.life() != zone_.marked_life) marker_.mark(value);
}

// The range is read at once, since it may be a buffer in the callback's own frame.
void Pushes::push(Range range) {
  if (!is_in_call() || range.end <= range.begin) return;
  range_bytes_ += range.size();
  const Range heap = CellFinder(zone_.number).used_range();
  for (Address slot = round_up(range.begin, kWordBytes); slot + kWordBytes <= range.end;
       slot += kWordBytes) {
    if (const Address value = read_word(slot); heap.contains(value)) push(value, slot);
  }
}

void Pushes::keep_unscanned(Address value) {
  if (!is_in_call()) return;
  // With barriers or concurrent marking, a mark outlasts its pause. The program may not ask to keep
  // the block unscanned in the next pause, so we scan it now.
  if (zone_.has_barriers() || zone_.cycle.report().collection != Collection::kFull) {
    return push(value, 0);
  }
  const Cell block = CellFinder(zone_.number).at(value);
  // A retained block is a root, and the marker would pass it by if it were marked already.
  if (!block || !format::is_unmarked(block.life(), zone_.marked_life) ||
      block.has(format::kRetained)) {
    return push(value, 0);
  }
  // Checking mode needs these entries, so they are never dropped.
  entries_.add({value, format::kKeptUnscanned, holder_});
  poke(*block.state, with_life(peek(*block.state), zone_.marked_life));
  add(zone_.mark_pool.marked_bytes, block.bytes);
  add(zone_.mark_pool.unscanned_bytes, block.bytes);
}

void Pushes::for_each_unscanned_block(FunctionRef<void(const Cell&)> visit) const {
  entries_.for_each([&](const format::PushEntry& entry) {
    if (entry.slot == format::kKeptUnscanned) visit(CellFinder(zone_.number).at(entry.value));
  });
}

}  // namespace libauto
