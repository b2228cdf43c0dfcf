#include "debugger/naming/inference.h"

#include <algorithm>
#include <array>

namespace inspector {
namespace {

constexpr int kMaxPasses = 4;
constexpr std::size_t kBlocksPerStep = 1 << 14;
constexpr std::size_t kClaimsPerBatch = 1 << 8;
constexpr std::size_t kSummariesAtOnce = 1 << 10;
constexpr std::size_t kBlocksAtOnce = 32;
constexpr std::uint64_t kLargeArrayBytes = 1 << 10;
constexpr const char* kPhase = "inferring types";

// Sorts and drops repeats. If the list has more than a small share of all blocks, going through a
// bit set is quicker than comparing.
void sort_blocks(FlatArray<BlockId>& blocks, BlockId block_count) {
  const bool is_sorted = std::ranges::adjacent_find(blocks, std::greater_equal()) == blocks.end();
  if (is_sorted) return;
  constexpr BlockId kFairShare = 256;
  if (blocks.size() <= block_count / kFairShare + kFairShare) {
    std::sort(blocks.begin(), blocks.end());
    blocks.resize(std::unique(blocks.begin(), blocks.end()) - blocks.begin());
    return;
  }
  BlockSet set(block_count);
  for (const BlockId block : blocks) set.insert(block);
  set.copy_to(blocks);
}

// Whether the pointer's container also knows how much of the block is in use.
bool tells_use(Link link) { return link.is_vector() || link.is_deque(); }

}  // namespace

void Inference::claim(const TypedPointer& pointer, BlockId block) {
  const Link link = pointer.link;
  if (link.kind == Link::Kind::kNone) return;
  Belief& belief = beliefs_[block];
  const bool is_stronger = belief.shape != kNoShape && belief.tier < static_cast<unsigned>(tier_);
  if (belief.shape == kDisputedShape || (is_stronger && tier_ == Tier::kUnscanned)) return;
  const Shape& held = shapes_[belief.shape];
  // By far the commonest case.
  if (held.element == link.target && !tells_use(link) && held.header_bytes == 0) return;

  const ShapeId merged = providers_.with_pointer(belief.shape, block, pointer);
  if (merged == belief.shape || (merged == kDisputedShape && is_stronger)) return;

  // The block has misled others if its fields have typed them, and now its type is disputed or it
  // is no array after all. Finding that a struct is the start of a larger one does no harm.
  const bool misled = belief.has_spread &&
                      (merged == kDisputedShape || (held.count != 0 && shapes_[merged].count == 0));
  if (belief.shape == kNoShape || belief.has_spread) queue_.push_back(block);
  belief = {merged, is_stronger ? belief.tier : static_cast<unsigned>(tier_), false};
  if (misled) corrections_.push_back({block, belief});
}

void Inference::report_progress() {
  progress_.step(kPhase, std::min(1.0, static_cast<double>(spread_count_) / heap_.block_count()));
}

// Looks up all targets before it touches any, so that their cache misses overlap.
void Inference::settle_claims() {
  for (Claim& pending : claims_) {
    pending.block = heap_.find(pending.pointer.value);
    if (pending.block != kNoBlock) final_.prefetch(pending.block);
  }
  std::erase_if(claims_, [&](const Claim& pending) {
    if (pending.block == kNoBlock) return true;
    if (final_.contains(pending.block) && !tells_use(pending.pointer.link)) return true;
    __builtin_prefetch(&beliefs_[pending.block]);
    return false;
  });
  for (const auto& [pointer, block] : claims_) claim(pointer, block);
  claims_.clear();
}

// The collector ignores the pointers in an unscanned block, so they may dangle.
inline bool Inference::has_fields(BlockId block, ShapeId shape) const {
  const Type* element = shapes_[shape].element;
  return element != nullptr && element->kind != TypeKind::kScalar && !unscanned_.contains(block);
}

void Inference::spread_from(BlockId id, AddressRange range) {
  const ShapeId shape = beliefs_[id].shape;
  beliefs_[id].has_spread = true;
  if (!has_fields(id, shape)) return;
  memory_.for_each_word(range, [&, heap = heap_range_](Address slot, Address value) {
    if (value - heap.begin >= heap.size() || value - range.begin < range.size()) return;
    const Link link = shapes_.link(shape, range.begin, slot - range.begin);
    // A vector's end and capacity imply the same type as its begin does.
    if (link.kind == Link::Kind::kNone || (link.is_vector() && link.vector_offset() != 0)) return;
    claims_.push_back({{link, slot, value}});
    if (claims_.size() < kClaimsPerBatch) return;
    settle_claims();
    // The caller reports progress between blocks, which is too seldom in a large array.
    if (slot - range.begin >= kLargeArrayBytes) report_progress();
  });
}

// Finds a few blocks before it reads any, so that their cache misses overlap.
void Inference::spread_from(std::span<const BlockId> blocks) {
  std::array<AddressRange, kBlocksAtOnce> extents;
  for (std::size_t first = 0; first < blocks.size(); first += kBlocksAtOnce) {
    const std::size_t count = std::min(kBlocksAtOnce, blocks.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      extents[i] = heap_.extent(blocks[first + i]);
      memory_.prefetch(extents[i].begin);
      __builtin_prefetch(&beliefs_[blocks[first + i]]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (++spread_count_ % kBlocksPerStep == 0) report_progress();
      spread_from(blocks[first + i], extents[i]);
    }
  }
}

// Breadth first, and each level in address order, so that the heap is read from front to back.
void Inference::spread() {
  FlatArray<BlockId> level;
  while (!queue_.empty()) {
    std::swap(level, queue_);
    queue_.clear();
    sort_blocks(level, heap_.block_count());
    spread_from(level);
    settle_claims();
  }
}

void Inference::read_own_types() {
  const BlockId count = heap_.block_count();
  beliefs_ = FlatArray<Belief>(count);
  final_ = BlockSet(count);
  unscanned_ = BlockSet(count);
  if (count != 0) heap_range_ = {heap_.extent(0).begin, heap_.extent(count - 1).end};
  std::vector<BlockSummary> summaries;
  for (BlockId block = 0; block < count;) {
    progress_.step("reading types", static_cast<double>(block) / count);
    summaries.resize(std::min<std::size_t>(kSummariesAtOnce, count - block));
    heap_.summarize(block, summaries);
    for (const BlockSummary& summary : summaries) {
      const BlockId id = block++;
      if (!summary.is_scanned) unscanned_.insert(id);
      const ShapeId shape = providers_.from_block(id, summary);
      if (shape == kNoShape) continue;
      const bool can_spread = has_fields(id, shape);
      beliefs_[id] = {shape, static_cast<unsigned>(Tier::kStrong), !can_spread};
      if (shapes_.is_final(shape)) final_.insert(id);
      if (can_spread) queue_.push_back(id);
    }
  }
}

void Inference::apply_corrections() {
  for (const Correction& correction : corrections_) {
    beliefs_[correction.block] = correction.belief;
    queue_.push_back(correction.block);
  }
}

void Inference::pass_from_roots() {
  tier_ = Tier::kStrong;
  read_own_types();
  apply_corrections();

  std::vector<std::pair<const Root*, Link>> locals;
  std::size_t seen = 0;
  for (const Root& root : heap_.roots()) {
    if (++seen % 1024 == 0) progress_.step(kPhase, 0);
    const auto [link, is_local] = holders_.link(root);
    if (is_local) {
      locals.emplace_back(&root, link);
    } else {
      claim({link, root.slot, root.value}, root.block);
    }
  }
  spread();
  tier_ = Tier::kLocal;
  for (const auto& [root, link] : locals) claim({link, root->slot, root->value}, root->block);
  spread();
}

void Inference::pass_from_unscanned_memory() {
  const MallocWalk& walk = malloc_.from_variables();
  tier_ = Tier::kUnscanned;
  // An earlier pass of this tier may have spread a wrong type. The tier never changes a belief of a
  // stronger one, so forgetting its own beliefs is enough to start again.
  for (Belief& belief : beliefs_) {
    if (belief.tier == static_cast<unsigned>(tier_)) belief = {};
  }
  apply_corrections();
  for (const TypedPointer& pointer : walk.heap_pointers()) {
    claim(pointer, heap_.find(pointer.value));
  }
  spread();
}

void Inference::repeat_until_settled(void (Inference::*run_pass)()) {
  corrections_.clear();
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const std::size_t known = corrections_.size();
    queue_.clear();
    claims_.clear();
    spread_count_ = 0;
    (this->*run_pass)();
    if (corrections_.size() == known) break;
    // A dispute may have been caused by a type that this pass has since corrected. So we forget the
    // new disputes: a real one will arise again in the next pass.
    const auto first_new = corrections_.begin() + static_cast<std::ptrdiff_t>(known);
    const auto is_dispute = [](const Correction& one) {
      return one.belief.shape == kDisputedShape;
    };
    if (pass + 2 < kMaxPasses && !std::all_of(first_new, corrections_.end(), is_dispute)) {
      corrections_.erase(std::remove_if(first_new, corrections_.end(), is_dispute),
                         corrections_.end());
    }
  }
  stage_ = tier_;
}

}  // namespace inspector
