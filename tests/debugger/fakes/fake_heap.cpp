#include "tests/debugger/fakes/fake_heap.h"

#include <algorithm>

namespace inspector {
namespace {

constexpr Address kFirstRootSlot = 0x1000;

class FakeNames : public Names {
 public:
  explicit FakeNames(const FakeHeap& heap) : heap_(heap) {}

  RootName root(const Root& root) override { return outside_slot(root.slot).value_or(RootName{}); }
  std::vector<NamedHop> path(const Root* /*root*/, BlockId first,
                             std::span<const Reference> references) override {
    std::vector<NamedHop> hops = {{type_of(first)}};
    for (const Reference& reference : references) {
      hops.back().slot = slot(reference.from, reference.offset);
      hops.push_back({type_of(reference.to)});
    }
    return hops;
  }
  TypeId type_of(BlockId block) override { return heap_.entry(block).type; }
  SlotName slot(BlockId block, std::uint64_t offset) override {
    const auto& slots = heap_.entry(block).slots;
    return slots.contains(offset) ? slots.at(offset) : SlotName{};
  }
  const TypeName& type(TypeId type) override { return heap_.types.at(type); }
  std::optional<TypeName> find_type(std::string_view qualified_name) override {
    for (const TypeName& type : heap_.types) {
      if (!qualified_name.empty() && type.qualified_name == qualified_name) return type;
    }
    return std::nullopt;
  }
  SiteId site_of(BlockId block) override { return heap_.entry(block).site; }
  Vocabulary vocabulary() override { return heap_.vocabulary; }
  const std::vector<SourceLocation>& site(SiteId site) override { return heap_.sites.at(site); }
  std::optional<RootName> outside_slot(Address slot) override {
    const std::uint64_t index = (slot - kFirstRootSlot) / kWordBytes;
    if (index >= heap_.root_names.size()) return std::nullopt;
    return heap_.root_names[index];
  }

 private:
  const FakeHeap& heap_;
};

}  // namespace

BlockId FakeHeap::add(const std::string& type, std::uint64_t size) {
  const Address address =
      entries.empty() ? kFirstAddress : entries.back().block.address + entries.back().block.size;
  const auto known = std::find_if(types.begin(), types.end(),
                                  [&](const TypeName& other) { return other.name == type; });
  entries.push_back({{address, size}, static_cast<TypeId>(known - types.begin())});
  if (known == types.end()) types.push_back({type, type, {}, size, Evidence::kRegistered});
  return block_count() - 1;
}

SlotName& FakeHeap::link(BlockId from, BlockId to, const std::string& field, ReferenceKind kind) {
  Entry& entry = entries.at(from);
  const std::uint64_t offset = entry.references.size() * kWordBytes;
  entry.references.push_back({from, to, offset, block(to).address, kind});
  return entry.slots[offset] = {field};
}

RootName& FakeHeap::add_root(RootKind kind, BlockId id, const std::string& name) {
  const bool has_thread =
      kind == RootKind::kStack || kind == RootKind::kRegister || kind == RootKind::kThreadStorage;
  all_roots.push_back({kind, false, id, kFirstRootSlot + all_roots.size() * kWordBytes,
                       block(id).address, has_thread ? 100U : 0U});
  if (kind == RootKind::kRetained) ++entries.at(id).block.retain_count;
  root_names.push_back({name});
  if (has_thread) root_names.back().thread_number = 1;
  return root_names.back();
}

void FakeHeap::set_site(BlockId id, const SourceLocation& location) {
  const auto known = std::find_if(sites.begin() + 1, sites.end(), [&](const auto& other) {
    return other[0].file == location.file && other[0].line == location.line;
  });
  entries.at(id).site = static_cast<SiteId>(known - sites.begin());
  if (known == sites.end()) sites.push_back({location});
}

std::shared_ptr<Names> FakeHeap::names() const { return std::make_shared<FakeNames>(*this); }

BlockId FakeHeap::find(Address address) const {
  const auto found = std::partition_point(entries.begin(), entries.end(), [&](const Entry& entry) {
    return entry.block.address + entry.block.size <= address;
  });
  if (found == entries.end() || address < found->block.address) return kNoBlock;
  return static_cast<BlockId>(found - entries.begin());
}

void FakeHeap::sizes(BlockId first, std::span<std::uint64_t> sizes) const {
  for (std::uint64_t& size : sizes) size = block(first++).size;
}

void FakeHeap::scan(BlockId first, std::span<std::uint32_t> counts,
                    FlatArray<BlockId>& targets) const {
  for (std::uint32_t& count : counts) {
    count = 0;
    for (const Reference& reference : entries.at(first++).references) {
      if (reference.kind == ReferenceKind::kWeak) continue;
      targets.push_back(reference.to);
      ++count;
    }
  }
}

std::vector<Reference> FakeHeap::references_from(BlockId id) const {
  std::vector<Reference> references = entries.at(id).references;
  std::stable_partition(references.begin(), references.end(),
                        [](const Reference& one) { return one.kind != ReferenceKind::kWeak; });
  return references;
}

}  // namespace inspector
