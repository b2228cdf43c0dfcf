// The program's malloc memory, as a second graph laid over the heap. It holds only what was read:
// who owns what is worked out by OverlayHeap.
//
// Its nodes are the heap's blocks and then the chunks, so a chunk's node is its id plus the number
// of blocks.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "debugger/heap/chunks.h"
#include "debugger/heap/heap.h"

namespace inspector {

// A word of a block or a chunk that points into a chunk.
struct MallocPointer {
  static constexpr std::uint64_t kMostWords = 1 << 28;

  BlockId to;                     // A node.
  std::uint32_t word : 28;        // The slot's offset, in words.
  std::uint32_t is_doubtful : 1;  // The program may not mean it as a pointer.
  // Its type says that it owns the chunk, or else the chunk was first found through it. Any other
  // pointer may only look at the chunk, as a pointer back to a parent does.
  std::uint32_t owns : 1;
};

// A global, a local variable or a register that points into a chunk.
struct Anchor {
  Root root;  // Its `block` is a node.
  bool is_doubtful = false;
};

struct Overlay {
  Chunks chunks;
  // Each node's pointers lie side by side, in the order of their slots. `starts` has an entry for
  // each node, and one for the end.
  FlatArray<std::uint32_t> starts;
  FlatArray<MallocPointer> pointers;
  std::vector<Anchor> anchors;
  // Why some malloc memory may be missing, as a whole sentence without its full stop. While there
  // is such a reason, sizes are lower bounds, and no chunk is called lost.
  std::string shortfall;

  BlockId first_chunk() const { return static_cast<BlockId>(starts.size() - 1) - chunks.count(); }
  std::span<const MallocPointer> pointers_from(BlockId node) const {
    return {pointers.data() + starts[node], pointers.data() + starts[node + 1]};
  }
};

}  // namespace inspector
