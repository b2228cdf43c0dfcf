// Types for a whole heap. They spread outward from the evidence, strongest first:
//
//   1. registered types, vtables, and typed globals;
//   2. local variables, which may refine the above but never dispute it;
//   3. only for blocks still untyped, pointers that the collector does not see and that may dangle.
//
// A block on which equal evidence disagrees gets no type, and gives none to what it points to.
#pragma once

#include <utility>
#include <vector>

#include "debugger/graph/block_set.h"
#include "debugger/naming/holders.h"
#include "debugger/naming/type_providers.h"

namespace inspector {

class Inference {
 public:
  Inference(const Target& target, const Heap& heap, Shapes& shapes, TypeProviders& providers,
            Holders& holders, MallocMemory& malloc, Progress& progress)
      : heap_(heap),
        shapes_(shapes),
        providers_(providers),
        holders_(holders),
        malloc_(malloc),
        progress_(progress),
        memory_(target, kChunkBytes) {}

  ShapeId shape_of(BlockId block) {
    if (stage_ < Tier::kLocal) repeat_until_settled(&Inference::pass_from_roots);
    if (beliefs_[block].shape == kNoShape && stage_ < Tier::kUnscanned)
      repeat_until_settled(&Inference::pass_from_unscanned_memory);
    return beliefs_[block].shape;
  }

 private:
  static constexpr std::uint64_t kChunkBytes = 8 << 10;

  enum class Tier : std::uint8_t { kNone, kStrong, kLocal, kUnscanned };
  struct Belief {
    ShapeId shape : 29;
    std::uint32_t tier : 2;
    std::uint32_t has_spread : 1;
  };
  struct Claim {
    TypedPointer pointer;
    BlockId block = kNoBlock;
  };
  struct Correction {
    BlockId block;
    Belief belief;
  };

  void repeat_until_settled(void (Inference::*run_pass)());
  void pass_from_roots();
  void pass_from_unscanned_memory();
  void apply_corrections();
  void read_own_types();
  void claim(const TypedPointer& pointer, BlockId block);
  void settle_claims();
  bool has_fields(BlockId block, ShapeId shape) const;
  void spread_from(BlockId id, AddressRange range);
  void spread_from(std::span<const BlockId> blocks);
  void spread();
  void report_progress();

  const Heap& heap_;
  Shapes& shapes_;
  TypeProviders& providers_;
  Holders& holders_;
  MallocMemory& malloc_;
  Progress& progress_;
  MemoryCache memory_;

  Tier stage_ = Tier::kNone;  // The last tier that is complete.
  Tier tier_ = Tier::kNone;   // The tier whose evidence is being spread.
  FlatArray<Belief> beliefs_;
  // No pointer changes the type of these. Unlike beliefs_, it is small enough to stay in the cache.
  BlockSet final_;
  BlockSet unscanned_;
  AddressRange heap_range_;  // From the first block to the end of the last.
  FlatArray<BlockId> queue_;
  std::vector<Claim> claims_;
  std::size_t spread_count_ = 0;
  // A block whose type changes after its fields have typed other blocks may have misled them. The
  // inference then starts again, with these corrected types as given.
  std::vector<Correction> corrections_;
};

}  // namespace inspector
