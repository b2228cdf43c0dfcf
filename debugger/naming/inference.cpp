#include "debugger/naming/inference.h"

#include <algorithm>

namespace inspector {
namespace {

constexpr int kMaxPasses = 4;
constexpr std::size_t kBlocksPerStep = 1 << 14;
constexpr const char* kPhase = "inferring types";

}  // namespace

ShapeId Inference::shape_of(BlockId block) {
  if (stage_ < Tier::kLocal) infer_from_roots();
  if (beliefs_[block].shape == kNoShape && stage_ < Tier::kUnscanned) infer_from_unscanned_memory();
  return beliefs_[block].shape;
}

void Inference::claim(Link link, Address slot, Address value, BlockId block) {
  if (link.kind == Link::Kind::kNone) return;
  Belief& belief = beliefs_[block];
  const bool is_stronger = belief.shape != kNoShape && belief.tier < static_cast<unsigned>(tier_);
  if (belief.shape == kDisputedShape || (is_stronger && tier_ == Tier::kUnscanned)) return;
  const Shape& held = shapes_[belief.shape];
  if (held.element == link.target && !link.is_vector()) return;  // By far the commonest case.

  const Block facts = heap_.block(block);
  const ShapeId merged = shapes_.merge(
      belief.shape,
      shapes_.implied(link, slot, value, {facts.address, facts.address + facts.size}));
  if (merged == belief.shape || (merged == kDisputedShape && is_stronger)) return;

  // What a single struct's fields said still holds when it turns out to start a larger one.
  const bool misled = belief.has_spread &&
                      (merged == kDisputedShape || (held.count != 0 && shapes_[merged].count == 0));
  if (belief.shape == kNoShape || belief.has_spread) queue_.push_back(block);
  belief = {merged, is_stronger ? belief.tier : static_cast<unsigned>(tier_), false};
  if (misled) corrections_.push_back({block, belief});
}

void Inference::spread() {
  for (std::size_t next = 0; next < queue_.size(); ++next) {
    if (next % kBlocksPerStep == 0) {
      progress_.step(kPhase, std::min(1.0, static_cast<double>(next) / heap_.block_count()));
    }
    const BlockId block = queue_[next];
    beliefs_[block].has_spread = true;
    const ShapeId shape = beliefs_[block].shape;
    const Type* element = shapes_[shape].element;
    if (element == nullptr || element->kind == TypeKind::kScalar) continue;
    Address start = 0;
    for (const Reference& reference : heap_.references_from(block)) {
      if (reference.kind == ReferenceKind::kAssociation || reference.to == block) continue;
      if (reference.to == kNoBlock) continue;
      const Link link = shapes_.link(shape, reference.offset);
      if (link.is_vector() && start == 0) start = heap_.block(block).address;
      claim(link, start + reference.offset, reference.value, reference.to);
    }
  }
  queue_.clear();
}

void Inference::run_pass() {
  tier_ = Tier::kStrong;
  queue_.clear();
  beliefs_ = FlatArray<Belief>(heap_.block_count());
  for (BlockId block = 0; block < heap_.block_count(); ++block) {
    if (block % kBlocksPerStep == 0) {
      progress_.step("reading types", static_cast<double>(block) / heap_.block_count());
    }
    const ShapeId shape = declared_.of(block);
    if (shape == kNoShape) continue;
    beliefs_[block] = {shape, static_cast<unsigned>(Tier::kStrong), false};
    queue_.push_back(block);
  }
  for (const Correction& correction : corrections_) {
    beliefs_[correction.block] = correction.belief;
    queue_.push_back(correction.block);
  }

  std::vector<std::pair<const Root*, Link>> locals;
  std::size_t seen = 0;
  for (const Root& root : heap_.roots()) {
    if (++seen % 1024 == 0) progress_.step(kPhase, 0);
    const auto [link, is_local] = holders_.link(root);
    if (is_local) {
      locals.emplace_back(&root, link);
    } else {
      claim(link, root.slot, root.value, root.block);
    }
  }
  spread();
  tier_ = Tier::kLocal;
  for (const auto& [root, link] : locals) claim(link, root->slot, root->value, root->block);
  spread();
}

void Inference::infer_from_roots() {
  corrections_.clear();
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const std::size_t known = corrections_.size();
    run_pass();
    if (corrections_.size() == known) break;
  }
  stage_ = Tier::kLocal;
}

void Inference::infer_from_unscanned_memory() {
  outside_.walk_from_variables();
  tier_ = Tier::kUnscanned;
  for (const auto& [link, slot, value] : outside_.heap_pointers()) {
    claim(link, slot, value, heap_.find(value));
  }
  spread();
  stage_ = Tier::kUnscanned;
}

}  // namespace inspector
