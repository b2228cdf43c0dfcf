#include "debugger/runtimes/block_layouts.h"

#include <utility>

#include "debugger/graph/block_set.h"
#include "debugger/heap/memory_cache.h"

namespace inspector {
namespace {

constexpr BlockId kBlocksPerStep = 4096;
constexpr const char* kPhase = "reading the runtime's types";

class LayoutFinder {
 public:
  LayoutFinder(const RuntimeContext& context, const RuntimeRoots& roots)
      : context_(context),
        heap_(context.heap),
        roots_(roots),
        count_(heap_.block_count()),
        memory_(context.target, kTargetPageBytes),
        layouts_(count_),
        is_scanned_(count_) {}

  FlatArray<const ObjectLayout*> find(std::span<const std::unique_ptr<Runtime>> runtimes) {
    read_tags(runtimes);
    for (const auto& runtime : runtimes) {
      if (runtime->reads_pointers()) read_pointers(*runtime);
    }
    FlatArray<const ObjectLayout*> by_tags;
    by_tags.append({layouts_.data(), count_});
    follow_fields();
    if (impostors_.empty()) return std::move(layouts_);

    // The fields of those blocks may have typed others wrongly, so we start again without them. A
    // block that no field then overrules was no impostor, but the victim of one.
    const std::vector<std::pair<BlockId, const ObjectLayout*>> impostors = std::move(impostors_);
    layouts_ = std::move(by_tags);
    for (const auto& [block, layout] : impostors) layouts_[block] = nullptr;
    follow_fields();
    for (const auto& [block, layout] : impostors) {
      if (layouts_[block] != nullptr) continue;
      layouts_[block] = layout;
      queue_.push_back(block);
    }
    drain();
    return std::move(layouts_);
  }

 private:
  void step(BlockId block) {
    if (block % kBlocksPerStep == 0) context_.progress.step(kPhase, double(block) / count_);
  }

  RuntimeBlock facts_of(BlockId block) const {
    return {heap_.extent(block), is_scanned_.contains(block), layouts_[block]};
  }

  void read_tags(std::span<const std::unique_ptr<Runtime>> runtimes) {
    for (BlockId id = 0; id < count_; ++id) {
      step(id);
      const Block block = heap_.block(id);
      if (block.scanning != Scanning::kNone) is_scanned_.insert(id);
      for (const auto& runtime : runtimes) {
        if (layouts_[id] != nullptr) break;
        layouts_[id] = runtime->recognise(
            {{block.address, block.address + block.size}, is_scanned_.contains(id)});
      }
    }
  }

  void read_pointers(Runtime& runtime) {
    const auto read = [&](Address slot, Address value, bool may_overrule) {
      const BlockId block = heap_.find(value);
      if (block == kNoBlock || (layouts_[block] != nullptr && !may_overrule)) return;
      const ObjectLayout* layout = runtime.recognise_pointer(slot, value, facts_of(block));
      if (layout != nullptr) layouts_[block] = layout;
    };
    for (BlockId block = 0; block < count_; ++block) {
      step(block);
      if (!is_scanned_.contains(block)) continue;
      memory_.for_each_word(heap_.extent(block),
                            [&](Address slot, Address value) { read(slot, value, true); });
    }
    // A root may be a stale word, whose block has since been freed and used for another type.
    for (const Root& root : heap_.roots()) read(root.slot, root.value, false);
    for (const RuntimeRoots::Slots& slots : roots_.slots) {
      memory_.for_each_word(slots.range,
                            [&](Address slot, Address value) { read(slot, value, false); });
    }
  }

  void follow_fields() {
    is_claimed_ = BlockSet(count_);
    for (const RuntimeRoots::Slots& slots : roots_.slots) {
      if (slots.group->target == nullptr) continue;
      memory_.for_each_word(slots.range,
                            [&](Address, Address value) { claim(value, *slots.group->target); });
    }
    for (const auto& [value, group] : roots_.values) {
      if (group->target != nullptr) claim(value, *group->target);
    }
    for (BlockId block = 0; block < count_; ++block) {
      step(block);
      if (layouts_[block] != nullptr && !is_claimed_.contains(block)) queue_.push_back(block);
      drain();
    }
  }

  void drain() {
    for (BlockId done = 1; !queue_.empty(); ++done) {
      step(done);
      const BlockId block = queue_.back();
      queue_.pop_back();
      // The collector ignores the pointers in an unscanned block, so they may dangle.
      const ObjectLayout& layout = *layouts_[block];
      if (is_scanned_.contains(block) && layout.types_others()) follow(layout, heap_.extent(block));
    }
  }

  void follow(const ObjectLayout& layout, AddressRange block) {
    const auto follow_at = [&](std::uint64_t start, const std::vector<LayoutField>& fields) {
      for (const LayoutField& field : fields) {
        if (field.target == nullptr || field.offset >= block.size() - start) continue;
        claim(memory_.word(block.begin + start + field.offset).value_or(0), *field.target);
      }
    };
    follow_at(0, layout.fields);
    if (layout.element_bytes == 0) return;
    for (std::uint64_t at = layout.elements_at; at < block.size(); at += layout.element_bytes) {
      follow_at(at, layout.element_fields);
    }
  }

  void claim(Address value, const ObjectLayout& target) {
    const BlockId block = heap_.find(value);
    if (block == kNoBlock || is_claimed_.contains(block)) return;
    const RuntimeBlock facts = facts_of(block);
    if (facts.extent.size() < target.least_bytes ||
        !target.runtime->accepts(target, value, facts)) {
      return;
    }
    if (facts.layout != nullptr && facts.layout != &target && facts.layout->types_others()) {
      impostors_.emplace_back(block, facts.layout);
    }
    is_claimed_.insert(block);
    layouts_[block] = &target;
    queue_.push_back(block);
  }

  const RuntimeContext& context_;
  const Heap& heap_;
  const RuntimeRoots& roots_;
  const BlockId count_;
  MemoryCache memory_;
  FlatArray<const ObjectLayout*> layouts_;
  BlockSet is_scanned_;
  BlockSet is_claimed_;  // By a field. The first field to claim a block keeps it.
  FlatArray<BlockId> queue_;
  // Blocks that seemed to have a tag until a field overruled that, with what they seemed to be.
  std::vector<std::pair<BlockId, const ObjectLayout*>> impostors_;
};

}  // namespace

FlatArray<const ObjectLayout*> find_block_layouts(
    const RuntimeContext& context, std::span<const std::unique_ptr<Runtime>> runtimes,
    const RuntimeRoots& roots) {
  return LayoutFinder(context, roots).find(runtimes);
}

}  // namespace inspector
