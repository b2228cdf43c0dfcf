#include "debugger/analysis/block_groups.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/labels.h"
#include "debugger/analysis/session.h"
#include "debugger/support/format.h"

namespace inspector {

BlockGroups::BlockGroups(Session& session)
    : session_(session), heap_(session.heap()), names_(session.names()) {
  named("");
}

GroupId BlockGroups::named(const std::string& name) {
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  const auto id = static_cast<GroupId>(names_by_id_.size());
  ids_.emplace(names_by_id_.emplace_back(name), id);
  return id;
}

GroupId BlockGroups::find_group(BlockId block, TypeId type) {
  if (type != kNoType) {
    if (type >= by_type_.size()) by_type_.resize(type + 1);
    return by_type_[type] = named(without_indexes(names_.type(type).name));
  }
  if (block >= heap_.first_chunk()) return named("(malloc memory)");
  const std::uint64_t size = heap_.extent(block).size();
  const SiteId site = names_.site_of(block);
  GroupId& group = by_size_and_site_[{size, site}];
  if (group == 0) {
    const bool has_site = site != kNoSite && !names_.site(site).empty();
    group = named(fmt::format("({}{}{})", format_bytes(size), has_site ? " from " : "",
                              has_site ? names_.site(site).front().function : ""));
  }
  return group;
}

GroupId BlockGroups::of_root(const Root& root) {
  if (root.kind == RootKind::kRetained) return named("(retained)");
  if (root.kind == RootKind::kFinalizer) return named("(kept for a finalizer)");
  const RootLabel label = label_root(session_, root);
  if (label.why_unowned && label.why_unowned != OwnerKind::kVariable) {
    return named(fmt::format("({}: {})", owner_kind_name(*label.why_unowned),
                             without_indexes(label.variable())));
  }
  if (label.is_on_fiber())
    return named("(" + label.detail.substr(0, label.detail.find(", in ")) + ")");
  if (root.kind == RootKind::kStack || root.kind == RootKind::kRegister) {
    const std::string& function = label.name.function;
    return named(function.empty() ? "(stacks)" : fmt::format("(stack of {})", function));
  }
  if (!label.name.name.empty()) return named(without_indexes(label.variable()));
  return named(root.kind == RootKind::kGlobal          ? "(unnamed global)"
               : root.kind == RootKind::kThreadStorage ? "(thread storage)"
                                                       : "(association)");
}

SiteGroups group_by_site(Session& session, std::size_t depth) {
  const BlockId count = session.heap().block_count();
  SiteGroups groups{FlatArray<GroupId>(count)};
  std::map<SiteId, GroupId> by_site = {{kNoSite, 0}};
  std::map<std::string, GroupId> by_lines = {{"", 0}};
  for (BlockId block = 0; block < count; ++block) {
    if (block % 16384 == 0) session.progress().step("finding sites", double(block) / count);
    const auto [known, is_new] = by_site.try_emplace(session.names().site_of(block));
    if (is_new) {
      std::vector<SourceLocation> stack = session.names().site(known->first);
      stack.resize(std::min(stack.size(), depth));
      std::string lines;
      for (const SourceLocation& call : stack) {
        lines += fmt::format("{} {}:{}\n", call.function, call.file, call.line);
      }
      const auto next = static_cast<GroupId>(groups.stacks.size());
      known->second = by_lines.try_emplace(lines, next).first->second;
      if (known->second == next) groups.stacks.push_back(std::move(stack));
    }
    groups.of_block[block] = known->second;
  }
  return groups;
}

GroupTree::NodeId GroupTree::child(NodeId parent, GroupId link, GroupId group) {
  constexpr std::size_t kMaxNodes = 200'000;
  // The nodes at depth 1 are roots. No block may fold into one, though a global may be named like a
  // type.
  const auto is_blocks = [&](NodeId node) { return nodes_[node].depth > 1; };
  if (is_blocks(parent) && nodes_[parent].group == group) return parent;
  const PairMap<NodeId>::Key step = {parent, std::uint64_t{link} << 32 | group};
  if (const NodeId known = children_.find(step); known != kTop) return known;
  for (NodeId above = parent; is_blocks(above); above = nodes_[above].parent) {
    if (nodes_[above].link == link && nodes_[above].group == group) return above;
  }
  const std::uint32_t depth = nodes_[parent].depth + 1;
  if (parent != kTop && (depth > max_depth_ || nodes_.size() >= kMaxNodes)) return parent;
  nodes_.push_back({parent, link, group, depth});
  return children_[step] = static_cast<NodeId>(nodes_.size() - 1);
}

}  // namespace inspector
