#include "debugger/naming/debug_info_names.h"

#include <algorithm>
#include <set>

#include "debugger/naming/contents.h"
#include "debugger/naming/inference.h"
#include "debugger/naming/sites.h"
#include "debugger/naming/typedef_entries.h"
#include "debugger/runtimes/runtimes.h"
#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"
#include "debugger/target/x86_64/jump_buffer.h"

namespace inspector {
namespace {

// Drops the doubt "is not a pointer", for a slot that the collector was told is one.
void trust(SlotName& name) {
  if (name.pointerness == Pointerness::kNotPointer) name.doubt.clear();
}

class DebugInfoNames final : public Names {
 public:
  DebugInfoNames(const Target& target, const Symbols& symbols, const Heap& heap, Progress& progress,
                 Runtimes* runtimes)
      : runtimes_(runtimes != nullptr && !runtimes->empty() ? runtimes : nullptr),
        symbols_(symbols),
        heap_(heap),
        block_count_(heap.block_count()),
        progress_(progress),
        types_(symbols.modules()),
        shapes_(target, heap, types_),
        providers_(target, symbols, heap, types_, shapes_, runtimes_),
        variables_(target, symbols, heap, types_),
        malloc_({target, symbols, heap, shapes_, providers_, variables_, progress}),
        holders_(heap, shapes_, variables_, malloc_),
        inference_(target, heap, shapes_, providers_, holders_, malloc_, progress),
        sites_(symbols) {}

  void begin_command() override { command_needed_inference_ = false; }

  RootName root(const Root& root) override {
    const RootGroup* group = runtimes_ != nullptr ? runtimes_->group_at(root.slot) : nullptr;
    if (group != nullptr) return name_in(*group);
    RootName name;
    if (root.kind != RootKind::kRetained && root.kind != RootKind::kFinalizer) {
      name = name_holder(root).value_or(RootName());
    }
    if (root.exact || root.kind == RootKind::kAssociation) {
      name.doubt.clear();
      trust(name.member);
    } else if ((root.kind == RootKind::kGlobal || root.kind == RootKind::kThreadStorage) &&
               name.member.pointerness == Pointerness::kUnknown &&
               is_in_jump_buffer(symbols_.modules().target(), root.slot)) {
      name.member.doubt = "saved by setjmp: may be stale";
    } else if (root.kind == RootKind::kGlobal && name.name.empty() && root.block != kNoBlock &&
               is_chunk(root.block)) {
      name.doubt = "is in no variable: may be stale";
    }
    if (root.thread != 0) variables_.name_thread(root.thread, name);
    return name;
  }

  std::vector<NamedHop> path(const Root* root, BlockId first,
                             std::span<const Reference> references) override {
    // Inferring a large heap takes seconds, so there a path gets its types from its own pointers.
    // But a command that chose blocks by their inferred types must show those same types.
    const bool knows_all = command_needed_inference_ || block_count_ <= kSmallHeapBlocks;
    const auto shape_given = [&](BlockId block, const TypedPointer& pointer) {
      if (is_chunk(block)) return shape_of(block);
      if (knows_all) return inferred_shape_of(block);
      return providers_.with_pointer(providers_.from_block(block), block, pointer);
    };
    ShapeId shape = root != nullptr && !knows_all
                        ? shape_given(first, {holders_.link(*root).link, root->slot, root->value})
                        : shape_given(first, {});
    std::vector<NamedHop> hops;
    hops.reserve(references.size() + 1);
    for (const Reference& reference : references) {
      if (hops.size() % 4096 == 4095) {
        progress_.step("naming the path", double(hops.size()) / double(references.size()));
      }
      NamedHop& hop = hops.emplace_back(NamedHop{shapes_.type_id(shape)});
      const Address start = extent(reference.from).begin;
      const Address slot = start + reference.offset;
      Link link;
      if (reference.kind != ReferenceKind::kAssociation) {
        link = shapes_.link(shape, start, reference.offset);
        hop.slot = shapes_.slot(shape, start, reference.offset);
        if (reference.kind != ReferenceKind::kConservative) trust(hop.slot);
        if (hop.slot.in_container) hop.slot.key = shapes_.key_of(shape, start, reference.offset);
        shapes_.check_vector_end(link, slot, extent(reference.to).begin, hop.slot);
      }
      shape = shape_given(reference.to, {link, slot, reference.value});
    }
    hops.push_back({shapes_.type_id(shape)});
    return hops;
  }

  TypeId type_of(BlockId block) override { return shapes_.type_id(shape_of(block)); }

  SlotName slot(BlockId block, std::uint64_t offset) override {
    // Callers check for Ctrl-C between blocks, and one array may have millions of slots.
    constexpr std::uint64_t kLargeArrayBytes = 64 << 10;
    if (offset >= kLargeArrayBytes && ++far_slots_named_ % 4096 == 0) {
      progress_.step("naming an array's slots", double(offset) / double(extent(block).size()));
    }
    const ShapeId shape = shape_of(block);
    const Address start = extent(block).begin;
    SlotName name = shapes_.slot(shape, start, offset);
    if (is_chunk(block)) return name;
    if (name.pointerness == Pointerness::kNotPointer) {
      const Scanning scanning = heap_.block(block).scanning;
      if (scanning == Scanning::kLayout || scanning == Scanning::kAllPointers) trust(name);
    } else if (const Link link = shapes_.link(shape, start, offset); link.is_vector()) {
      const Address slot = start + offset;
      const Address value = symbols_.modules().target().read_value<Address>(slot).value_or(0);
      if (const BlockId held = heap_.find(value); held != kNoBlock) {
        shapes_.check_vector_end(link, slot, heap_.extent(held).begin, name);
      }
    }
    return name;
  }

  SlotKind slot_kind(const Reference& reference) override {
    if (reference.kind == ReferenceKind::kAssociation) return {};
    const ShapeId shape = shape_of(reference.from);
    const Address start = extent(reference.from).begin;
    const Link link = shapes_.link(shape, start, reference.offset);
    const SlotKind kind = shapes_.slot_kind(shape, start, reference.offset, link);
    if (kind.id == 0 || !link.is_vector()) return kind;
    // Only this can make the slot a doubtful pointer just past its vector.
    const AddressRange buffer = shapes_.vector_buffer(link, start + reference.offset);
    const bool may_be_past = !buffer.empty() && buffer.end == reference.value &&
                             !is_chunk(reference.from) &&
                             heap_.find(reference.value - 1) != heap_.find(reference.value);
    return {kind.id - (may_be_past ? 1 : 0), kind.index};
  }

  std::string caption(BlockId block) override {
    const ObjectLayout* layout =
        runtimes_ != nullptr && !is_chunk(block) ? runtimes_->layout_of(block) : nullptr;
    return layout != nullptr ? layout->runtime->caption(*layout, extent(block).begin) : "";
  }

  Contents* contents() override {
    if (!contents_) {
      const auto shape = [this](BlockId block) { return shape_of(block); };
      contents_.emplace(symbols_.modules().target(), heap_, types_, shapes_, shape, progress_);
    }
    return &*contents_;
  }

  const TypeName& type(TypeId type) override { return shapes_.type(type); }

  std::optional<TypeName> find_type(std::string_view qualified_name) override {
    return providers_.find(qualified_name);
  }

  std::vector<std::string> type_names_like(std::string_view bare) override {
    std::set<std::string> names = providers_.known_names();
    for (const auto& module : symbols_.modules().all()) {
      DebugInfo* source = module->is_runtime() ? nullptr : module->debug_info();
      if (source == nullptr) continue;
      const auto found = source->types().find(bare);
      if (found == source->types().end()) continue;
      for (const Die& die : found->second) {
        names.insert(source->respell(source->qualified_name(die)));
      }
    }
    return {names.begin(), names.end()};
  }

  bool may_start_with(const TypeName& whole, const TypeName& head) override {
    const auto is_whole = [&](const Type* type) {
      return type->qualified_name == whole.qualified_name;
    };
    for (const Type* start : types_.named(head.qualified_name)) {
      for (const Type* outer : types_.named(whole.qualified_name)) {
        if (types_.starts_with(*outer, *start)) return true;
      }
      for (const Type* larger : types_.extensions_of(*start)) {
        if (std::ranges::any_of(types_.bases(*larger), is_whole)) return true;
      }
    }
    return false;
  }

  Vocabulary vocabulary() override {
    Vocabulary words;
    std::set<std::uint32_t> seen;
    for (const auto& module : symbols_.modules().all()) {
      if (module->is_runtime()) continue;
      if (DebugInfo* source = module->debug_info()) add_debug_info(*source, seen, words);
      for (const ElfSymbol& symbol : module->symbols().all()) {
        (symbol.is_function ? words.functions : words.globals).push_back(source_name(symbol.name));
      }
    }
    for (TypeName& type : providers_.known_types()) words.types.push_back(std::move(type));
    if (runtimes_ != nullptr) add_runtimes_words(words);
    return words;
  }

  SiteId site_of(BlockId block) override {
    if (is_chunk(block)) return kNoSite;
    // A collector that keeps no log may have left the site in a header before the object.
    return heap_.capabilities().can_log_allocations ? sites_.find(heap_.allocation_stack(block))
                                                    : sites_.find_in_header(heap_, block);
  }
  SiteId stored_at(Address slot, Address value) override {
    return sites_.find_call(heap_.reader().store_stack(slot, value));
  }
  bool knows_stores() override { return heap_.reader().has_logged_stores(); }
  const std::vector<SourceLocation>& site(SiteId site) override { return sites_[site]; }

  const Overlay* overlay() override {
    malloc_walk();
    return &malloc_.overlay();
  }
  bool may_have_owner(const Root& root) override { return malloc_.may_have_owner(root); }
  std::optional<bool> blocks_may_own_chunks() override { return malloc_.blocks_may_own_chunks(); }

  std::uint64_t count_chunks() override { return malloc_.chunks().malloc_chunk_count(); }

  std::vector<Reference> members_in_malloc() override {
    // A program that has no Member needs no walk.
    const auto has_members = [](const auto& module) {
      DebugInfo* source = module->is_runtime() ? nullptr : module->debug_info();
      return source != nullptr && source->types().contains("Member");
    };
    if (std::ranges::none_of(symbols_.modules().all(), has_members)) return {};
    return malloc_.find_members(malloc_walk());
  }

  std::optional<RootName> outside_slot(Address slot) override {
    return name_holder({.slot = slot});
  }

  std::vector<std::string> blind_spots() const override {
    return symbols_.modules().target().blind_spots();
  }

 private:
  bool is_chunk(BlockId node) const { return node >= block_count_; }
  AddressRange extent(BlockId node) const {
    return is_chunk(node) ? malloc_.overlay().chunks.extent(node - block_count_)
                          : heap_.extent(node);
  }

  // The walk is made once and kept, so it must not note that this command needed inference.
  ShapeOf shape_of_owner() {
    return [this](BlockId block) {
      const ShapeId declared = providers_.from_block(block);
      return shapes_.is_final(declared) ? declared : inference_.shape_of(block);
    };
  }
  const MallocWalk& malloc_walk() { return malloc_.from_everything(shape_of_block_); }

  ShapeId inferred_shape_of(BlockId block) {
    command_needed_inference_ = true;
    return inference_.shape_of(block);
  }

  ShapeId shape_of(BlockId block) {
    const bool is_inferred = command_needed_inference_ && !is_chunk(block);
    return is_inferred ? inference_.shape_of(block) : find_shape(block);
  }

  [[gnu::noinline]] ShapeId find_shape(BlockId block) {
    if (is_chunk(block)) return malloc_walk().shape_of(block - block_count_);
    const ShapeId declared = providers_.from_block(block);
    return shapes_.is_final(declared) ? declared : inferred_shape_of(block);
  }

  std::optional<RootName> name_holder(const Root& root) {
    return holders_.name(root, shape_of_block_);
  }

  RootName name_in(const RootGroup& group) {
    const auto [known, is_new] = group_names_.try_emplace(&group);
    RootName& name = known->second;
    if (!is_new) return name;
    const SourceLocation location = group.locate ? group.locate() : SourceLocation();
    name = {.name = group.variable,
            .file = location.file,
            .line = location.line,
            .function = location.function,
            .doubt = group.doubt};
    variables_.name_thread(group.thread, name);
    return name;
  }

  void add_runtimes_words(Vocabulary& words) {
    for (const RootGroup& group : runtimes_->roots().groups) {
      if (!group.variable.empty()) words.globals.push_back(group.variable);
    }
    for (const ObjectLayout* layout : runtimes_->known_layouts()) {
      for (const auto* fields : {&layout->fields, &layout->element_fields}) {
        for (const LayoutField& field : *fields) {
          if (!field.name.empty())
            words.fields.push_back(layout->qualified_name() + "::" + field.name);
        }
      }
    }
  }

  void add_typedef(DebugInfo& source, Die die, const Type& type, std::set<std::string>& seen,
                   Vocabulary& words) {
    if (!type.is_aggregate()) return;
    const std::string name = source.respell(source.qualified_name(die));
    const bool is_librarys = name.starts_with("std::") || name.starts_with("__");
    if (is_librarys || name == type.qualified_name || !seen.insert(name).second) return;
    words.types.push_back(typedef_entry(name, providers_.describe(types_.defined(type))));
  }

  void add_debug_info(DebugInfo& source, std::set<std::uint32_t>& seen, Vocabulary& words) {
    std::set<std::string> typedefs;
    for (const auto& [name, dies] : source.types()) {
      // The standard library's private classes are most of a C++ program's types.
      if (name.starts_with("__")) continue;
      progress_.step("reading debug info", 1);
      for (const Die& die : dies) {
        if (tag_of(die) == DW_TAG_enumeration_type) continue;
        const Type& type = types_.of(source, die);
        if (tag_of(die) == DW_TAG_typedef) add_typedef(source, die, type, typedefs, words);
        if (!type.is_aggregate() || type.is_declared_only) continue;
        if (type.qualified_name.starts_with("std::_") || !seen.insert(type.identity).second)
          continue;
        words.types.push_back(providers_.describe(type));
        for (const Field& field : types_.fields(type)) {
          if (field.name.empty()) continue;
          words.fields.push_back(type.qualified_name + "::" + std::string(field.name));
        }
      }
    }
    for (const auto* variables : {&source.globals(), &source.thread_locals()}) {
      for (const StaticVariable& variable : *variables) {
        words.globals.push_back(source.qualified_name(variable.die));
      }
    }
    source.list_code(words.functions, words.files);
  }

  Runtimes* runtimes_;  // Null if the program has none.
  std::unordered_map<const RootGroup*, RootName> group_names_;
  const Symbols& symbols_;
  const Heap& heap_;
  const BlockId block_count_;
  Progress& progress_;
  Types types_;
  Shapes shapes_;
  TypeProviders providers_;
  Variables variables_;
  MallocMemory malloc_;
  Holders holders_;
  Inference inference_;
  Sites sites_;
  std::optional<Contents> contents_;
  const ShapeOf shape_of_block_ = shape_of_owner();
  // What an earlier command inferred is kept to save time, but must not change an answer.
  bool command_needed_inference_ = false;
  std::uint64_t far_slots_named_ = 0;
};

}  // namespace

std::unique_ptr<Names> name_from_debug_info(const Target& target, const Symbols& symbols,
                                            const Heap& heap, Progress& progress,
                                            Runtimes* runtimes) {
  return std::make_unique<DebugInfoNames>(target, symbols, heap, progress, runtimes);
}

}  // namespace inspector
