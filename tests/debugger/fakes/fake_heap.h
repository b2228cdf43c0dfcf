// A heap and its names, built by hand, for tests of everything above the heap readers.
//
//   auto heap = std::make_shared<FakeHeap>();
//   const BlockId editor = heap->add("Editor", 64), document = heap->add("Document", 96);
//   heap->add_global("g_editor", editor);
//   heap->link(editor, document, "document");
//   Session session(heap, heap->names());
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/naming/names.h"

namespace inspector {

class FakeHeap : public Heap {
 public:
  static constexpr Address kFirstAddress = 0x10000;

  struct Entry {
    Block block;
    TypeId type = kNoType;
    SiteId site = kNoSite;
    std::vector<Reference> references;
    std::map<std::uint64_t, SlotName> slots;
  };

  // An empty type is an unknown one. Types count as registered until a test changes `types`.
  BlockId add(const std::string& type = {}, std::uint64_t size = 32);
  // Uses the block's next word. The result is the slot's name, for the test to change.
  SlotName& link(BlockId from, BlockId to, const std::string& field = {},
                 ReferenceKind kind = ReferenceKind::kConservative);
  // These return the root's name, which is valid until the next root is added.
  RootName& add_root(RootKind kind, BlockId block, const std::string& name = {});
  RootName& add_global(const std::string& name, BlockId block) {
    return add_root(RootKind::kGlobal, block, name);
  }
  void set_site(BlockId block, const SourceLocation& location);
  // The names read this heap, so it must outlive them.
  std::shared_ptr<Names> names() const;
  virtual const Entry& entry(BlockId id) const { return entries.at(id); }

  // Tests may change any of these before they ask a question.
  std::vector<Entry> entries;
  std::vector<Root> all_roots;
  std::vector<RootName> root_names;
  std::vector<TypeName> types{1};
  std::vector<std::vector<SourceLocation>> sites{1};
  std::vector<Zone> all_zones = {{"main", "plain", "idle", {}}};
  std::vector<WeakSlot> weak;
  std::vector<OrderedFinalizer> ordered;
  std::vector<HeapThread> all_threads;
  std::vector<std::string> blind;
  Vocabulary vocabulary;
  bool parallel = false;

  std::string collector_name() const override { return "libauto"; }
  Capabilities capabilities() const override { return capabilities_in_snapshot(collector_name()); }
  const std::vector<Zone>& zones() const override { return all_zones; }
  BlockId block_count() const override { return static_cast<BlockId>(entries.size()); }
  Block block(BlockId id) const override { return entries.at(id).block; }
  BlockId find(Address address) const override;
  void sizes(BlockId first, std::span<std::uint64_t> sizes) const override;
  void scan(BlockId first, std::span<std::uint32_t> counts,
            FlatArray<BlockId>& targets) const override;
  bool scans_in_parallel() const override { return parallel; }
  std::vector<Reference> references_from(BlockId id) const override;
  std::span<const Root> roots() const override { return all_roots; }
  std::vector<WeakSlot> weak_slots() const override { return weak; }
  std::vector<OrderedFinalizer> ordered_finalizers() const override { return ordered; }
  std::vector<HeapThread> threads() const override { return all_threads; }
  std::vector<std::string> blind_spots() const override { return blind; }
  std::string_view freed_by(BlockId /*id*/) const override { return "the next full collection"; }
};

}  // namespace inspector
