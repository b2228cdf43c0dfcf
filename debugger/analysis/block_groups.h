// Names under which like blocks and like roots are added up. They hold no address, index, length or
// line, so they stay the same from one run, or one build, to the next.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/naming/names.h"
#include "debugger/support/pair_map.h"

namespace inspector {

class Session;

using GroupId = std::uint32_t;

// Equal names have equal ids, which are dense. Group 0 has the empty name.
class BlockGroups {
 public:
  explicit BlockGroups(Session& session);

  // "Document", "Edit*[]"; without a type "(96 B from open_document)" or "(96 B)".
  GroupId of_block(BlockId block) {
    const TypeId type = names_.type_of(block);
    return type < by_type_.size() && by_type_[type] != 0 ? by_type_[type] : find_group(block, type);
  }
  // "g_editor.documents[]", "(stack of main)", "(retained)".
  GroupId of_root(const Root& root);
  GroupId named(const std::string& name);
  const std::string& name(GroupId group) const { return names_by_id_[group]; }

 private:
  GroupId find_group(BlockId block, TypeId type);

  Session& session_;
  const Heap& heap_;
  Names& names_;
  std::deque<std::string> names_by_id_;
  std::unordered_map<std::string_view, GroupId> ids_;
  std::vector<GroupId> by_type_;
  std::map<std::pair<std::uint64_t, SiteId>, GroupId> by_size_and_site_;
};

struct SiteGroups {
  FlatArray<GroupId> of_block;
  // By group. The first is empty: it is for the blocks whose allocation was not logged.
  std::vector<std::vector<SourceLocation>> stacks{1};
};

// Groups blocks by the innermost `depth` lines of their allocation stacks. The log tells two calls
// on one line apart, but they make one group here.
SiteGroups group_by_site(Session& session, std::size_t depth);

// A tree of groups. Chains of like blocks fold into one node, so a list or a tree of any size is a
// few nodes. Once the tree is too deep or too large, child() returns the parent in place of a new
// node.
class GroupTree {
 public:
  using NodeId = std::uint32_t;
  static constexpr NodeId kTop = 0;

  struct Node {
    NodeId parent = kTop;  // Less than the node's own id, except in kTop.
    GroupId link = 0;      // The field that leads here, where that matters.
    GroupId group = 0;
    std::uint32_t depth = 0;
  };

  explicit GroupTree(std::uint32_t max_depth) : max_depth_(max_depth) {}

  NodeId child(NodeId parent, GroupId link, GroupId group);
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  std::uint32_t max_depth_;
  std::vector<Node> nodes_{1};
  PairMap<NodeId> children_;  // By parent, and by link and group.
};

}  // namespace inspector
