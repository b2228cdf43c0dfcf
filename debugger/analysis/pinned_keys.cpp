#include "debugger/analysis/pinned_keys.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "debugger/analysis/root_slots.h"
#include "debugger/analysis/view.h"

namespace inspector {
namespace {

constexpr std::size_t kMostKinds = 3;
constexpr int kLongestWayBack = 64;

// Any object may have a weak pointer to one of its own parts, and that is no fault.
bool may_be_key(const SlotName& slot) {
  return slot.in_container || slot.field.empty() || slot.field.find("key") != std::string::npos;
}

// Whether every way to the key leads through its entry, and from there through no other entry.
bool is_held_by_own_entry(View& view, BlockId key, BlockId entry,
                          const std::unordered_map<BlockId, std::uint64_t>& entries) {
  BlockId block = key;
  for (int step = 0; step < kLongestWayBack; ++step) {
    block = view.dominator(block);
    if (block == kNoBlock || entries.contains(block)) break;
  }
  return block == entry;
}

}  // namespace

PinnedKeys find_pinned_keys(View& view, std::optional<std::uint32_t> zone) {
  const Heap& heap = view.heap();
  const std::vector<WeakSlot> slots = heap.weak_slots();
  std::unordered_map<BlockId, std::uint64_t> entries;  // With how many weak slots each has.
  for (const WeakSlot& slot : slots) ++entries[heap.find(slot.slot)];
  entries.erase(kNoBlock);

  PinnedKeys found;
  std::map<std::string, std::pair<std::uint64_t, BlockId>> kinds;  // A count and a key of each.
  for (const WeakSlot& slot : slots) {
    view.progress().step("looking at weak keys",
                         double(&slot - slots.data()) / double(slots.size()));
    const BlockId entry = heap.find(slot.slot);
    const BlockId key = heap.find(slot.value);
    // In a block with several keys, we cannot tell which value belongs to which.
    if (entry == kNoBlock || key == kNoBlock || entries[entry] != 1 ||
        !is_in_zone(heap, slot.value, zone) || !view.reachability().reachable(key) ||
        !is_held_by_own_entry(view, key, entry, entries) ||
        !may_be_key(view.names().slot(entry, slot.slot - heap.extent(entry).begin))) {
      continue;
    }
    found.slots.insert(slot.slot);
    const BlockId holder = view.reachability().parent(key);
    std::string last_slot;
    if (holder != kNoBlock) {
      last_slot = label_block(view.session(), holder).title() +
                  label_slot(view.session(), view.slots_along({.blocks = {holder, key}}).at(0))
                      .merged_title();
    }
    ++kinds.try_emplace(last_slot, 0, key).first->second.first;
  }

  std::vector<std::pair<std::string, std::pair<std::uint64_t, BlockId>>> ranked(kinds.begin(),
                                                                                kinds.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.second.first > b.second.first; });
  ranked.resize(std::min(ranked.size(), kMostKinds));
  for (const auto& [last_slot, kind] : ranked) {
    found.commonest.push_back(
        {kind.first, last_slot, explain_path(view, view.best_path(kind.second))});
  }
  return found;
}

}  // namespace inspector
