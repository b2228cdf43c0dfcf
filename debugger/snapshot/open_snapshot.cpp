// Opens a snapshot, and answers for its names with what was stored when the program was there.
#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "debugger/naming/typedef_entries.h"
#include "debugger/snapshot/container.h"
#include "debugger/snapshot/snapshot.h"
#include "debugger/snapshot/snapshot_heap.h"

namespace inspector {
namespace snapshot {
namespace {

auto identity(const Root& root) {
  return std::tie(root.slot, root.block, root.thread, root.kind, root.detail);
}

class SnapshotNames final : public Names {
 public:
  explicit SnapshotNames(std::shared_ptr<const SnapshotHeap> heap)
      : heap_(std::move(heap)),
        tables_(heap_->tables()),
        malloc_(heap_->malloc_memory()),
        root_order_(heap_->roots().size()) {
    const auto roots = heap_->roots();
    std::iota(root_order_.begin(), root_order_.end(), 0);
    std::sort(root_order_.begin(), root_order_.end(),
              [&](auto a, auto b) { return identity(roots[a]) < identity(roots[b]); });
  }

  RootName root(const Root& root) override {
    if (root.block != kNoBlock && is_chunk(root.block)) return malloc_->name_of(root);
    const auto roots = heap_->roots();
    const auto found = std::partition_point(root_order_.begin(), root_order_.end(), [&](auto each) {
      return identity(roots[each]) < identity(root);
    });
    if (found == root_order_.end() || identity(roots[*found]) != identity(root)) return {};
    return heap_->root_name(*found);
  }

  std::vector<NamedHop> path(const Root* /*root*/, BlockId first,
                             std::span<const Reference> references) override {
    std::vector<NamedHop> hops = {{.type = type_of(first)}};
    for (const Reference& reference : references) {
      if (reference.kind != ReferenceKind::kAssociation) {
        hops.back().slot = slot(reference.from, reference.offset);
      }
      hops.push_back({.type = type_of(reference.to)});
    }
    return hops;
  }

  TypeId type_of(BlockId block) override {
    return is_chunk(block) ? malloc_->type_of(block - heap_->block_count()) : heap_->type_of(block);
  }

  SlotName slot(BlockId block, std::uint64_t offset) override {
    if (const auto* stored = malloc_ != nullptr ? malloc_->slot(block, offset) : nullptr) {
      return name_of(stored->name);
    }
    if (is_chunk(block)) return {};
    const std::vector<StoredSlot>& slots = slots_of(block);
    const auto found = std::partition_point(slots.begin(), slots.end(),
                                            [&](const auto& each) { return each.offset < offset; });
    return found != slots.end() && found->offset == offset ? name_of(*found) : SlotName();
  }

  const Overlay* overlay() override { return malloc_ != nullptr ? &malloc_->overlay() : nullptr; }
  bool may_have_owner(const Root& root) override {
    return malloc_ != nullptr && malloc_->may_have_owner(root);
  }
  std::uint64_t count_chunks() override {
    return malloc_ != nullptr ? overlay()->chunks.malloc_chunk_count() : 0;
  }
  std::optional<bool> blocks_may_own_chunks() override {
    if (malloc_ == nullptr) return std::nullopt;
    return overlay()->starts[heap_->block_count()] != 0 || !overlay()->shortfall.empty();
  }

  const TypeName& type(TypeId type) override { return tables_.types.at(type); }

  std::optional<TypeName> find_type(std::string_view qualified_name) override {
    // The best evidence wins, as it does in a program.
    const TypeName* best = nullptr;
    for (const auto* list : {&tables_.vocabulary.types, &tables_.types}) {
      for (const TypeName& type : *list) {
        if (type.qualified_name != qualified_name || qualified_name.empty()) continue;
        if (best == nullptr || type.evidence < best->evidence) best = &type;
      }
    }
    if (best != nullptr) return *best;
    for (const TypeName& entry : tables_.vocabulary.types) {
      if (typedef_name_in(entry) == qualified_name) return entry;
    }
    return std::nullopt;
  }

  std::vector<std::string> type_names_like(std::string_view bare) override {
    std::vector<std::string> names;
    for (const TypeName& entry : tables_.vocabulary.types) {
      const std::string_view name = typedef_name_in(entry).value_or(entry.qualified_name);
      if (name.find(bare) != std::string_view::npos) names.emplace_back(name);
    }
    return names;
  }

  Vocabulary vocabulary() override { return tables_.vocabulary; }
  SiteId site_of(BlockId block) override {
    return is_chunk(block) ? kNoSite : heap_->site_of(block);
  }
  SiteId stored_at(Address slot, Address /*value*/) override { return heap_->stored_at(slot); }
  bool knows_stores() override { return heap_->has_logged_stores(); }
  const std::vector<SourceLocation>& site(SiteId site) override { return tables_.sites.at(site); }

  std::optional<RootName> outside_slot(Address slot) override {
    const auto roots = heap_->roots();
    const auto found = std::partition_point(root_order_.begin(), root_order_.end(),
                                            [&](auto each) { return roots[each].slot < slot; });
    if (slot != 0 && found != root_order_.end() && roots[*found].slot == slot &&
        roots[*found].kind != RootKind::kAssociation) {
      return heap_->root_name(*found);
    }
    return heap_->weak_slot_name(slot);
  }

  std::vector<std::string> blind_spots() const override {
    std::vector<std::string> spots;
    for (const std::string& warning : tables_.origin.warnings) {
      if (!warning.starts_with(kNamesMayBeMissing)) continue;
      spots.push_back(warning.substr(kNamesMayBeMissing.size()));
    }
    return spots;
  }

 private:
  bool is_chunk(BlockId node) const { return node >= heap_->block_count(); }

  SlotName name_of(const StoredSlot& slot) const {
    const SlotPattern& pattern = tables_.slots[slot.pattern];
    SlotName name = pattern.name;
    if (pattern.index_at) name.field.insert(*pattern.index_at, std::to_string(slot.index));
    return name;
  }

  // Callers ask for a block's slots one by one, so decoding it each time would be quadratic.
  const std::vector<StoredSlot>& slots_of(BlockId block) {
    constexpr std::size_t kWorthKeeping = 256;
    if (block == last_block_) return last_slots_;
    if (const auto kept = wide_blocks_.find(block); kept != wide_blocks_.end()) return kept->second;
    std::vector<StoredSlot> slots = heap_->slots_of(block);
    if (slots.size() >= kWorthKeeping) return wide_blocks_[block] = std::move(slots);
    last_block_ = block;
    return last_slots_ = std::move(slots);
  }

  std::shared_ptr<const SnapshotHeap> heap_;
  const Tables& tables_;
  const StoredOverlay* malloc_;
  std::vector<std::uint32_t> root_order_;  // Indexes of roots, by identity().
  BlockId last_block_ = kNoBlock;
  std::vector<StoredSlot> last_slots_;
  std::unordered_map<BlockId, std::vector<StoredSlot>> wide_blocks_;
};

Snapshot open_payload(FlatArray<std::byte> payload, Progress& progress) {
  const auto heap = std::make_shared<SnapshotHeap>(std::move(payload), progress);
  return {heap, std::make_shared<SnapshotNames>(heap)};
}

}  // namespace
}  // namespace snapshot

Snapshot open_snapshot(const std::string& path, Progress* progress) {
  Progress silent;
  if (progress == nullptr) progress = &silent;
  Snapshot opened;
  const auto read = [&] {
    opened = snapshot::open_payload(snapshot::unpack(path, *progress), *progress);
  };
  if (const auto error = attempt(read)) throw Error("cannot read " + path + ": " + *error);
  return opened;
}

Snapshot parse_snapshot_payload(std::span<const std::byte> payload) {
  FlatArray<std::byte> copy;
  copy.append(payload);
  Progress silent;
  return snapshot::open_payload(std::move(copy), silent);
}

const SnapshotOrigin* snapshot_origin(const Heap& heap) {
  const auto* stored = dynamic_cast<const snapshot::SnapshotHeap*>(&heap);
  return stored != nullptr ? &stored->tables().origin : nullptr;
}

}  // namespace inspector
