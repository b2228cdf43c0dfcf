// Default answers, built on the basic calls. A reader overrides them where it knows a faster way.
#include "debugger/heap/heap.h"

#include "debugger/support/parallel.h"

namespace inspector {

AddressRange Heap::extent(BlockId id) const {
  const Block facts = block(id);
  return {facts.address, facts.address + facts.size};
}

void Heap::summarize(BlockId first, std::span<BlockSummary> summaries) const {
  for (BlockSummary& summary : summaries) {
    const Block facts = block(first++);
    summary = {.extent = {facts.address, facts.address + facts.size},
               .is_scanned = facts.scanning != Scanning::kNone};
  }
}

void Heap::append_references(std::span<const BlockId> blocks,
                             FlatArray<Reference>& references) const {
  for (const BlockId block : blocks) references.append(references_from(block));
}

std::vector<Reference> Heap::references_along(std::span<const BlockId> path) const {
  std::vector<Reference> references;
  for (std::size_t i = 1; i < path.size(); ++i) {
    for (const Reference& slot : references_from(path[i - 1])) {
      if (slot.to == path[i] && slot.kind != ReferenceKind::kWeak) references.push_back(slot);
    }
  }
  return references;
}

bool Heap::is_list(std::span<const BlockId> path, const ListLink& link) const {
  for (std::size_t i = 1; i < path.size(); ++i) {
    const AddressRange next = extent(path[i]);
    const auto is_link = [&](const Reference& slot) {
      return slot.kind != ReferenceKind::kAssociation &&
             link == ListLink{slot.offset, slot.value - next.begin, next.size()};
    };
    if (std::ranges::none_of(references_along(path.subspan(i - 1, 2)), is_link)) return false;
  }
  return true;
}

Registrations Heap::registrations() const {
  Registrations found;
  for (const Root& root : roots()) {
    if (root.kind != RootKind::kGlobal || !root.exact) continue;
    found.slots.push_back({root, block(root.block).zone});
  }
  return found;
}

unsigned useful_thread_count(const Heap& heap) {
  return heap.scans_in_parallel() ? useful_thread_count() : 1;
}

}  // namespace inspector
