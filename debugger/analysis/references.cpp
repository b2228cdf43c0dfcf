#include "debugger/analysis/references.h"

#include <fmt/core.h>

#include "debugger/analysis/describe_address.h"
#include "debugger/analysis/namer.h"
#include "debugger/analysis/type_rows.h"
#include "debugger/analysis/variable_finder.h"
#include "debugger/analysis/view.h"
#include "debugger/graph/cut.h"
#include "debugger/support/format.h"

namespace inspector {
namespace {

ListedSlot list_slot(Session& session, Namer& /*namer*/, const Root& root) {
  const Address start = session.heap().block(root.block).address;
  return {.slot = root.kind == RootKind::kAssociation ? 0 : root.slot,
          .value = root.value == 0 ? start : root.value,
          .target = start,
          .root = label_root(session, root)};
}

ListedSlot list_slot(Session& session, Namer& namer, const Reference& reference) {
  ListedSlot listed{.value = reference.value,
                    .target = session.heap().block(reference.to).address,
                    .weak = reference.kind == ReferenceKind::kWeak,
                    .holder = namer.block(reference.from),
                    .label = namer.slot(reference)};
  if (reference.kind != ReferenceKind::kAssociation) {
    listed.slot = listed.holder->address + reference.offset;
  }
  if (listed.weak) listed.label.name.doubt.clear();
  return listed;
}

template <typename Slot>
ListedSlot list_with_owner(View& view, Namer& namer, const Slot& slot) {
  ListedSlot listed = list_slot(view.session(), namer, slot);
  if constexpr (std::is_same_v<Slot, Root>) listed.owner = explain_owner(view, slot);
  return listed;
}

}  // namespace

ListedSlot list_slot(Session& session, Namer& namer, const WeakSlot& slot) {
  const Heap& heap = session.heap();
  const BlockId target = heap.find(slot.value);
  if (const BlockId holder = heap.find(slot.slot); holder != kNoBlock) {
    const std::uint64_t offset = slot.slot - heap.block(holder).address;
    return list_slot(session, namer, {holder, target, offset, slot.value, ReferenceKind::kWeak});
  }
  return {
      .slot = slot.slot,
      .value = slot.value,
      .target = heap.block(target).address,
      .weak = true,
      .place = fmt::format("slot {}, {}", hex(slot.slot), describe_address(session, slot.slot))};
}

void for_each_referrer(View& view, BlockId target,
                       const std::function<void(const Reference&)>& visit) {
  const std::span<const BlockId> holders = view.graph().reverse(view.progress()).of(target);
  for (std::size_t i = 0; i < holders.size(); ++i) {
    if (i > 0 && holders[i] == holders[i - 1]) continue;  // A holder has an edge for each slot.
    view.progress().step("finding referrers", double(i) / double(holders.size()));
    for (const Reference& slot : view.graph().references_between(holders[i], target)) visit(slot);
  }
}

References find_references(View& view, Namer& namer, BlockId block,
                           const ReferenceOptions& options) {
  Session& session = view.session();
  const Heap& heap = view.heap();
  References found;
  // Counts a slot, and then lists it if there is room, or else tallies it under kind().
  const auto add = [&](const auto& slot, bool is_weak, auto kind) {
    if (found.count++ % 1024 == 0) view.progress().step("listing references", 0);
    found.weak_count += is_weak ? 1 : 0;
    const bool has_room = found.slots.size() < options.limit;
    if (has_room) found.slots.push_back(list_with_owner(view, namer, slot));
    if (!has_room && options.wants_remarks) ++found.rest[kind()];
    return has_room;
  };
  TypeRows rows(heap, view.names());
  const auto title = [&](BlockId id) { return rows[rows.of(id)].title(); };

  if (options.outwards) {
    for (const Reference& slot : heap.references_from(block)) {
      if (add(slot, slot.kind == ReferenceKind::kWeak, [&] { return "to " + title(slot.to); })) {
        found.targets.push_back(namer.block(slot.to));
      }
    }
    return found;
  }
  VariableFinder variables;
  for (const Root& root : heap.roots()) {
    if (root.block == block) add(root, false, [&] { return variables.kind_of(session, root); });
  }
  const bool marks_garbage = options.wants_remarks && heap.block_count() <= kSmallHeapBlocks &&
                             view.certainty().blind_spots.empty();
  for_each_referrer(view, block, [&](const Reference& slot) {
    const auto kind = [&] {
      return fmt::format("in {} {}", title(slot.from), label_slot(session, slot).merged_title());
    };
    if (add(slot, false, kind) && marks_garbage) {
      found.slots.back().in_garbage = !view.reachability().reachable(slot.from);
    }
  });
  for (const WeakSlot& slot : heap.weak_slots()) {
    if (heap.find(slot.value) == block) add(slot, true, [] { return "weak"; });
  }
  return found;
}

References find_slots_to_clear(View& view, Namer& namer, BlockId block, std::uint64_t limit) {
  const Graph graph = view.graph().with_all_finalization_cycles(view.progress());
  const Cut cut = minimal_cut(graph, block, view.progress());
  References found{.count = cut.size()};
  const auto add = [&](const auto& slot) {
    if (found.slots.size() < limit) found.slots.push_back(list_with_owner(view, namer, slot));
  };
  for (const Root& root : cut.roots) add(root);
  for (const Reference& slot : cut.references) add(slot);
  return found;
}

}  // namespace inspector
