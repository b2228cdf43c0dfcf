// Merges the paths to many blocks into one tree. `roots --type` and the census call the nodes by
// different names, so each says which node a root or a reference leads to.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "debugger/analysis/block_groups.h"
#include "debugger/analysis/view.h"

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

  // Finds a node for each block on the best path to any of `wanted`, which must be reachable. Calls
  // visit(block, node) for each wanted block. Both happen nearest to a root first.
  void place(std::span<const BlockId> wanted, const PathSteps& steps,
             const std::function<void(BlockId, GroupTree::NodeId)>& visit);

 private:
  struct Link {
    BlockId block;
    BlockId parent;
  };
  // The last step of a block's path.
  struct Arrival {
    std::uint32_t slot;  // One more than its index in slots_.
    GroupId group;
  };
  // The slots of one kind.
  struct Slot {
    Reference first;
    std::uint32_t uses = 0;
  };
  using Key = std::array<std::uint64_t, 2>;
  struct HashKey {
    std::size_t operator()(const Key& key) const { return key[0] * 1'000'003 + key[1]; }
  };

  void tick(std::string_view phase, std::size_t done);
  // The blocks on the paths, farthest from a root first.
  FlatArray<Link> find_links(std::span<const BlockId> wanted);
  void find_arrivals(const FlatArray<Link>& links);
  void note_arrivals(std::vector<Reference>& slots);

  View& view_;
  const Reachability& paths_;
  const BlockId block_count_;
  std::function<GroupId(BlockId)> group_of_;
  BlockSet has_arrival_;
  FlatArray<Arrival> arrivals_;
  FlatArray<GroupTree::NodeId> node_of_;  // For the tree at hand.
  FlatArray<Slot> slots_;
  std::unordered_map<Key, std::uint32_t, HashKey> slot_numbers_;
  std::size_t ticks_ = 0;
};

}  // namespace inspector
