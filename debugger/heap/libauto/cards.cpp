#include "debugger/heap/libauto/cards.h"

#include <fmt/core.h>

namespace inspector::auto_heap {

CardMap::CardMap(const Collector& collector) : base_(collector.arena().base) {
  const format::ArenaRecord& arena = collector.arena();
  const Target& target = collector.target();
  const std::uint64_t count = arena.used_pages * format::kCardsPerPage;
  if (is_present(target, {arena.cards, arena.cards + count})) {
    cards_.resize(count);
    const auto bytes = std::as_writable_bytes(std::span(cards_.data(), count));
    if (target.read(arena.cards, bytes) == count) return;
  }
  throw Error(
      fmt::format("the card map at {} is missing from {}", hex(arena.cards), target.description()));
}

bool cards_are_in_force(const ZoneTables& zone) {
  const format::Phase phase = zone.record.phase;
  return !zone.is_plain() && zone.record.marks_are_stale == 0 &&
         (phase == format::Phase::kIdle || phase == format::Phase::kFinalizing);
}

std::vector<BlockId> blocks_in(const BlockTable& blocks, AddressRange range) {
  std::vector<BlockId> found;
  for (Address address = range.begin; address < range.end; address += format::kGranuleBytes) {
    const BlockId id = blocks.find(address);
    if (id != kNoBlock && (found.empty() || found.back() != id)) found.push_back(id);
  }
  return found;
}

std::vector<Reference> old_to_young_pointers(const LibautoHeap& heap, AddressRange range) {
  const BlockTable& blocks = heap.blocks();
  std::vector<Reference> found;
  Scanner scanner = heap.scanner(range.end);
  for (const BlockId id : blocks_in(blocks, range)) {
    const Cell holder = blocks.cell(id);
    if (!holder.is_old()) continue;
    scanner.for_each_run_in(holder, range, [&](const Run& run) {
      for (std::size_t i = 0; i < run.words.size(); ++i) {
        const BlockId to = blocks.resolve(run.words[i], 1U << holder.span->zone);
        if (to == kNoBlock || blocks.cell(to).is_old()) continue;
        found.push_back(reference_in(holder, run, i, to));
      }
    });
  }
  return found;
}

}  // namespace inspector::auto_heap
