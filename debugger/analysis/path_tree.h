// Merges the paths to many blocks into one tree. `roots --type` and the census call the nodes by
// different names, so each says which node a root or a reference leads to.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "debugger/analysis/block_groups.h"
#include "debugger/analysis/view.h"
#include "debugger/support/pair_map.h"

namespace inspector {

// From a block to the next on a path. Like steps are taken only once, so `slot` is just one of its
// kind, in a block of the same size as the real one.
struct PathStep {
  Reference slot;
  GroupId group;  // Of the block that it leads to.
  bool is_from_wanted;
};

struct PathSteps {
  // The node of the block that a root holds.
  std::function<GroupTree::NodeId(const Root& root)> from_root;
  // The node that a step leads to, given the node that it starts from.
  std::function<GroupTree::NodeId(GroupTree::NodeId above, const PathStep& step)> from_block;
};

// Paths jump all over a heap. So the blocks are read and named in the order of their addresses, and
// only small numbers are looked up in the order of the paths. Only blocks on a path are named, and
// each only once, however many trees it is placed in.
class PathPlacer {
 public:
  PathPlacer(View& view, std::function<GroupId(BlockId)> group_of);

  // Reads the paths of several later calls of place() at once, which is quicker.
  void prepare(std::span<const std::vector<BlockId>> lists);
  // Finds a node for each block on the best path to any of `wanted`, which must be reachable. Calls
  // visit(block, node) for each wanted block. Both happen nearest to a root first.
  void place(std::span<const BlockId> wanted, const PathSteps& steps,
             const std::function<void(BlockId, GroupTree::NodeId)>& visit);

 private:
  // The last step of a block's path.
  struct Arrival {
    std::uint32_t slot;  // One more than its index in slots_; 0 until it has been found.
    union {
      BlockId parent;  // While the slot is looked for.
      GroupId group;   // From then on.
    };
  };
  // The slots of one kind.
  struct Slot {
    Reference first;
    std::uint32_t uses = 0;
  };

  void tick(std::string_view phase, std::size_t done);
  // Positions are those in the order of paths_. This gives all that are on the paths, ascending.
  FlatArray<std::uint32_t> find_positions(const BlockSet& is_wanted);
  void find_arrivals(std::span<const std::uint32_t> positions);
  void note_arrival(const Reference& slot);

  View& view_;
  const Reachability& paths_;
  const Heap& heap_;
  Names& names_;
  const BlockId block_count_;
  const BlockId first_chunk_;
  std::function<GroupId(BlockId)> group_of_;
  BlockSet has_arrival_;         // By position.
  FlatArray<Arrival> arrivals_;  // By block.
  // By position, for the tree at hand.
  FlatArray<GroupTree::NodeId> node_at_;
  FlatArray<Slot> slots_;
  PairMap<std::uint32_t> slot_numbers_;
  std::size_t ticks_ = 0;
};

}  // namespace inspector
