#include "debugger/analysis/merged_paths.h"

#include <algorithm>
#include <map>

#include "debugger/analysis/variable_finder.h"
#include "debugger/support/format.h"

namespace inspector {
namespace {

using NodeId = GroupTree::NodeId;
constexpr GroupId kFirstRootGroup = GroupId{1} << 31;

class BranchTree {
 public:
  BranchTree(View& view, TypeRows& rows) : view_(view), rows_(rows) {}

  std::vector<Branch> merge(PathPlacer& placer, std::span<const BlockId> wanted) {
    placer.place(wanted,
                 {[this](const Root& root) { return place_under_root(root); },
                  [this](NodeId above, const PathStep& step) { return place_behind(above, step); }},
                 [this](BlockId block, NodeId node) {
                   Branch& branch = branches_[node];
                   if (branch.here++ == 0) branch.example = view_.heap().extent(block).begin;
                 });
    for (auto id = static_cast<NodeId>(branches_.size() - 1); id != GroupTree::kTop; --id) {
      const GroupTree::Node& node = tree_.nodes()[id];
      Branch& branch = branches_[id];
      branch.count += branch.here;
      if (branch.count == 0) continue;
      if (!branch.root) branch.type = rows_[node.group];
      branches_[node.parent].count += branch.count;
      branches_[node.parent].children.push_back(id);
    }
    for (Branch& branch : branches_) {
      std::sort(branch.children.begin(), branch.children.end(), [&](NodeId a, NodeId b) {
        return std::pair(branches_[b].count, a) < std::pair(branches_[a].count, b);
      });
    }
    return std::move(branches_);
  }

 private:
  GroupId number(const std::string& text) {
    return numbers_.try_emplace(text, static_cast<GroupId>(numbers_.size())).first->second;
  }

  NodeId place_under_root(const Root& root) {
    const RootLabel& variable = variables_.find(view_.session(), root);
    const NodeId top = tree_.child(GroupTree::kTop, 0, kFirstRootGroup + number(variables_.key()));
    if (top == branches_.size()) branches_.push_back({variable});
    const SlotName member = variable.why_unowned ? SlotName() : view_.names().root(root).member;
    return place(rows_.of(root.block), top,
                 member.field.empty() ? "" : SlotLabel{.name = member}.title(), member.doubt);
  }

  NodeId place_behind(NodeId above, const PathStep& step) {
    const auto& [reference, row, is_from_wanted] = step;
    const SlotLabel slot = label_slot(view_.session(), reference);
    if (slot.name.container_detail && slot.name.doubt.empty() && !is_from_wanted) {
      // What is in a container hangs from the field that owns the container.
      return place(row, tree_.nodes()[above].parent, branches_[above].field, "");
    }
    if (is_element_in_malloc(view_.heap(), reference.from, slot.name)) {
      return place(row, tree_.nodes()[above].parent,
                   branches_[above].field + subscript_of(slot.name), "");
    }
    return place(row, above, slot.merged_title(), slot.name.doubt);
  }

  NodeId place(GroupId row, NodeId above, const std::string& slot, const std::string& doubt) {
    const std::string field = without_indexes(slot);
    const NodeId id = tree_.child(above, number(field), row);
    if (id == branches_.size()) branches_.push_back({.field = field, .doubt = doubt});
    Branch& branch = branches_[id];
    if (tree_.nodes()[id].parent != above && branch.repeats_through.empty()) {
      branch.repeats_through = field;
    }
    return id;
  }

  View& view_;
  TypeRows& rows_;
  VariableFinder variables_;
  std::map<std::string, GroupId> numbers_;  // For fields and variables.
  GroupTree tree_{kMaxBranchDepth};
  std::vector<Branch> branches_{1};  // One for each of the tree's nodes.
};

}  // namespace

PathMerger::PathMerger(View& view)
    : view_(view.for_holders()),
      rows_(view_.heap(), view_.names()),
      placer_(view_, [this](BlockId block) { return rows_.of(block); }) {}

std::vector<Branch> PathMerger::merge(std::span<const BlockId> wanted) {
  return BranchTree(view_, rows_).merge(placer_, wanted);
}

// A parent has at least as many blocks as its child and comes first, so it is never left out before
// the child.
std::uint64_t choose_branches(std::vector<Branch>& branches, std::uint64_t limit) {
  std::vector<NodeId> ids;
  std::vector<NodeId> pending = {GroupTree::kTop};
  while (!pending.empty()) {
    const Branch& branch = branches[pending.back()];
    ids.push_back(pending.back());
    pending.pop_back();
    pending.insert(pending.end(), branch.children.rbegin(), branch.children.rend());
  }
  ids.erase(ids.begin());
  std::stable_sort(ids.begin(), ids.end(),
                   [&](NodeId a, NodeId b) { return branches[a].count > branches[b].count; });
  const std::size_t shown = std::min(limit, ids.size());
  for (std::size_t i = 0; i < shown; ++i) branches[ids[i]].shown = true;
  return ids.size() - shown;
}

}  // namespace inspector
