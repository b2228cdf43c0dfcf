// The quarantine, the store log and the watches.
#include "debugger/heap/libauto/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "debugger/heap/libauto/published.h"

namespace inspector::auto_heap {

HistorySwitches::HistorySwitches(Target& target, Address published)
    : target_(target), address_(published + offsetof(format::PublishedHeap, history)) {
  if (format_version_at(target, published).number == 1) {
    throw Error(
        "this program's libauto has no store log and no watches: run it with the libauto that came "
        "with this autogc");
  }
  history_ = read_published<format::History>(target, address_);
}

void HistorySwitches::write() {
  const auto bytes = std::as_bytes(std::span(&history_, 1));
  target_.write(address_, bytes.first(offsetof(format::History, barrier_window)));
  const format::StoreSwitch stores = history_.store_switch;
  if (history_.barrier_window == 0 || (stores.log_depth == 0 && stores.watches == 0)) return;
  const std::uint64_t closed = 0;
  target_.write(history_.barrier_window, std::as_bytes(std::span(&closed, 1)));
}

void HistorySwitches::set_store_log_depth(std::uint32_t depth) {
  history_.store_switch.log_depth = static_cast<std::uint16_t>(depth);
  write();
}

std::uint32_t HistorySwitches::bits_in_use() const {
  return history_.death_watches | history_.store_switch.watches;
}

std::uint32_t HistorySwitches::bit_of(Address block) const {
  for (std::uint32_t number = 0; number < format::kMaxWatches; ++number) {
    if ((bits_in_use() >> number & 1) != 0 && -history_.watched[number] == block)
      return 1U << number;
  }
  return 0;
}

std::vector<Watch> HistorySwitches::watches() const {
  std::vector<Watch> all;
  for (std::uint32_t number = 0; number < format::kMaxWatches; ++number) {
    if ((bits_in_use() >> number & 1) == 0) continue;
    all.push_back({-history_.watched[number], (history_.death_watches >> number & 1) != 0,
                   (history_.store_switch.watches >> number & 1) != 0});
  }
  return all;
}

void HistorySwitches::add(const Watch& watch) {
  std::uint32_t bit = bit_of(watch.block);
  if (bit == 0) {
    const auto unused = static_cast<std::uint32_t>(std::countr_one(bits_in_use()));
    if (unused >= format::kMaxWatches) {
      throw Error(fmt::format("at most {} blocks can be watched at a time", format::kMaxWatches));
    }
    history_.watched[unused] = -watch.block;
    bit = 1U << unused;
  }
  if (watch.for_death) history_.death_watches |= bit;
  if (watch.for_stores) history_.store_switch.watches |= bit;
  write();
}

void HistorySwitches::remove(std::optional<Address> block) {
  const std::uint32_t bits = block ? bit_of(*block) : bits_in_use();
  history_.death_watches &= ~bits;
  history_.store_switch.watches &= ~bits;
  write();
}

std::optional<Ending> ending_of(const LibautoHeap& heap, format::Ending recorded) {
  const KnownThread* known =
      recorded.thread != 0 ? heap.thread_with_recorded_id(recorded.thread) : nullptr;
  const std::uint64_t thread = known != nullptr ? known->thread.os_id : recorded.thread;
  switch (recorded.kind) {
    case format::EventKind::kFullCollection:
      return Ending{EndKind::kFull, recorded.number};
    case format::EventKind::kGenerationalCollection:
      return Ending{EndKind::kGenerational, recorded.number};
    case format::EventKind::kLocalCollection:
      return Ending{EndKind::kLocal, recorded.number, thread};
    case format::EventKind::kExplicitFree:
      return Ending{EndKind::kExplicitFree, 0, thread, heap.site_stack(recorded.number)};
    default:
      return std::nullopt;
  }
}

const char* why_watch_would_miss(const LibautoHeap& heap, BlockId block) {
  const Cell cell = heap.blocks().cell(block);
  if (cell.is_condemned()) return "a collection has already found it dead";
  if (heap.collector().zones()[cell.span->zone].record.phase == format::Phase::kPaused) {
    return "a collection is judging it just now";
  }
  const KnownThread* owner = cell.is_local() ? heap.owner_of(*cell.span) : nullptr;
  const bool is_collecting =
      owner != nullptr && owner->entry->record.activity == format::kCollectingLocally;
  return is_collecting ? "its thread is in the middle of a local collection" : nullptr;
}

bool LibautoHeap::find_freed(Address address, FreedBlock& found) const {
  if (!blocks_.is_quarantined(address)) return false;
  const Span& span = *blocks_.span_covering(address);
  const std::uint64_t index = (address - span.address) / span.cell_bytes;
  const Address state_at = collector_.arena().states + format::cell_entry(span.first_page, index);
  const Cell cell{kNoBlock, span.address + index * span.cell_bytes, &span,
                  cached<std::uint8_t>(state_at).value_or(0)};
  found = {.extent = cell.range(), .zone = span.zone};
  if ((annotation(cell) & format::kHasSite) != 0) {
    found.allocation_stack = site_stack(last_site_at(cell.address));
  }
  if (const format::QuarantineEntry* entry = quarantine_entry(span.zone, cell.address)) {
    found.first_word = entry->first_word;
    found.ending = ending_of(*this, entry->ending);
  }
  const Class* known =
      (cell.state & format::kObject) != 0 ? classes_.find(span.zone, found.first_word) : nullptr;
  if (const RegisteredType* type = classes_.type(annotation(cell) & ~format::kHasSite)) {
    found.type = *type;
  } else if (known != nullptr && !known->name.empty()) {
    found.type = RegisteredType{known->name};
  }
  return true;
}

// A ring may have millions of entries, so it is read only when a question needs it.
const format::QuarantineEntry* LibautoHeap::quarantine_entry(std::uint32_t zone,
                                                             Address block) const {
  const auto [entries, is_new] = quarantines_.try_emplace(zone);
  if (is_new) {
    const format::Table ring = collector_.zones()[zone].record.quarantine;
    const std::uint64_t most = collector_.arena().used_pages * format::kGranulesPerPage * 2 + 1024;
    for (std::uint64_t index = 0; index < std::min(ring.count, most); ++index) {
      const auto entry =
          cached<format::QuarantineEntry>(ring.entries + index * sizeof(format::QuarantineEntry));
      if (!entry) break;
      if (entry->block != 0) entries->second.push_back(*entry);
    }
    std::ranges::sort(entries->second, {}, &format::QuarantineEntry::block);
  }
  const auto found =
      std::ranges::lower_bound(entries->second, block, {}, &format::QuarantineEntry::block);
  return found != entries->second.end() && found->block == block ? &*found : nullptr;
}

std::vector<Address> LibautoHeap::store_stack(Address slot, Address value) const {
  if (const auto root = logged_roots_.find(slot); root != logged_roots_.end()) {
    const bool is_current =
        root->second.value_check == static_cast<std::uint16_t>(format::check_of(value));
    if (is_current) return site_stack(root->second.site);
  }
  const Address log = collector_.published().history.store_log;
  const std::uint64_t offset = slot - collector_.arena().base;
  if (log == 0 || offset >= collector_.arena().used_pages * format::kPageBytes) return {};
  const auto entry = cached<format::StoreEntry>(log + offset);
  return entry && entry->value_check == format::check_of(value) ? site_stack(entry->site)
                                                                : std::vector<Address>();
}

}  // namespace inspector::auto_heap
