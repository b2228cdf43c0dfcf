#include "debugger/commands/common/merged_paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "debugger/commands/common/options.h"
#include "debugger/commands/common/type_option.h"
#include "debugger/commands/common/variable_finder.h"
#include "debugger/commands/common/view.h"
#include "debugger/graph/lasting_paths.h"
#include "debugger/render/type_rows.h"

namespace inspector {
namespace {

using NodeId = GroupTree::NodeId;
constexpr std::uint32_t kMaxDepth = 40;
constexpr GroupId kFirstRootGroup = GroupId{1} << 31;

// A step that many paths have in common.
struct Branch {
  std::optional<RootLabel> root;  // At the top; the others have a field and a type.
  std::string field;
  TypeRow type;
  std::string doubt;
  std::string repeats_through;  // A field by which such blocks hold more of their kind.
  std::uint64_t count = 0;      // Of the wanted blocks here and below.
  std::uint64_t here = 0;
  Address example = 0;
  std::vector<NodeId> children;  // The most blocks first.
  bool shown = false;
};

struct MergedResult : DrawableResult {
  std::string type;
  std::vector<std::string> ignored;
  Certainty certainty;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> unsure_count;  // Set only if no block was found.
  std::string why_some_may_be_missed;
  std::vector<Branch> branches;
  std::uint64_t omitted = 0;

  std::uint64_t reachable() const { return branches[GroupTree::kTop].count; }

  void write_text(TextWriter& text) const override {
    if (!why_some_may_be_missed.empty()) {
      return text.line(Text("cannot tell", Style::kWarning) + " whether any block is of type " +
                       Text(type, Style::kType) + ": " + why_some_may_be_missed);
    }
    Text headline = counted(count, "block") + " of type " + Text(type, Style::kType);
    if (count == 0) return text.line(headline);
    headline += fmt::format(", {}: {} reachable", format_bytes(bytes), format_count(reachable()));
    if (count != reachable()) {
      headline +=
          fmt::format(", {} {}", format_count(count - reachable()), certainty.status(false));
    }
    text.line(headline + ignoring_clause(ignored));
    if (reachable() != 0) text.gap();
    Table table{{{"", Align::kRight}, {}}};
    add_rows(table, GroupTree::kTop, 0);
    text.table(table);
    if (omitted != 0) {
      text.line({fmt::format("... {}; --limit shows more",
                             counted(omitted, "smaller branch", "smaller branches")),
                 Style::kFaint});
    }
  }

  // These three recurse no deeper than kMaxDepth.
  void add_rows(Table& table, NodeId parent, std::size_t depth) const {
    for (const NodeId id : branches[parent].children) {
      const Branch& branch = branches[id];
      if (!branch.shown) continue;
      Text line(std::string(2 * depth, ' '));
      if (branch.root) {
        line += branch.root->text();
      } else {
        if (!branch.field.empty()) line += Text(branch.field, Style::kName) + " -> ";
        line += {branch.type.title(), Style::kType};
      }
      if (!branch.repeats_through.empty())
        line += "  (and on through " + branch.repeats_through + ")";
      if (!branch.doubt.empty()) line += "  " + Text(branch.doubt, Style::kWarning);
      if (branch.here != 0) {
        line +=
            branch.here == 1 ? "  " : fmt::format("  {} here, such as ", format_count(branch.here));
        line += address_text(branch.example);
      }
      table.add({{format_count(branch.count), Style::kBold}, line});
      add_rows(table, id, depth + 1);
    }
  }

  void write_children(JsonWriter& json, std::string_view key, NodeId parent) const {
    json.array(key, branches[parent].children, [&](NodeId id) {
      const Branch& branch = branches[id];
      if (!branch.shown) return;
      json.object([&] {
        if (branch.root) {
          json.field("root", branch.root);
        } else {
          json.name("field",
                    std::string_view(branch.field).substr(branch.field.starts_with('.') ? 1 : 0));
          branch.type.write_fields(json);
          json.name("doubt", branch.doubt).name("repeats_through", branch.repeats_through);
        }
        json.field("count", branch.count).field("count_here", branch.here);
        json.address("example", branch.here == 0 ? std::nullopt : std::optional(branch.example));
        write_children(json, "children", id);
      });
    });
  }

  void draw_children(Diagram& diagram, NodeId parent) const {
    for (const NodeId id : branches[parent].children) {
      const Branch& branch = branches[id];
      if (!branch.shown) continue;
      const std::string key = std::to_string(id);
      if (branch.root) {
        diagram.add_root(key, *branch.root);
      } else {
        diagram.add_node(
            key, branch.here != 0 ? NodeRole::kTarget : NodeRole::kBlock,
            {branch.type.title(), branch.here != 0 ? counted(branch.here, "block") : ""});
        diagram.add_edge(std::to_string(parent), key,
                         fmt::format("{} (leads to {})", branch.field, format_count(branch.count)),
                         !branch.doubt.empty());
      }
      if (!branch.repeats_through.empty()) diagram.add_edge(key, key, branch.repeats_through);
      draw_children(diagram, id);
    }
  }

  void write_json(JsonWriter& json) const override {
    json.field("type", type).field("ignored", ignored).field("count", count).field("bytes", bytes);
    json.field("unsure_count", unsure_count).name("doubt", why_some_may_be_missed);
    json.field("reachable_count", reachable()).field("branches_omitted", omitted);
    write_children(json, "tree", GroupTree::kTop);
  }

  void draw(Diagram& diagram) const override { draw_children(diagram, GroupTree::kTop); }
};

// Places each wanted block, and those on its path, in a tree of fields and types.
class Merger {
 public:
  explicit Merger(View& view)
      : view_(view),
        paths_(view.graph(), view.reachability(), view.progress()),
        wanted_(view.heap().block_count()),
        unplaced_(view.heap().block_count()),
        node_of_(view.heap().block_count()),
        rows_(view.names()) {}

  void want(BlockId block) {
    if (!paths_.from_any_root().reachable(block)) return;
    wanted_.insert(block);
    while (block != kNoBlock && unplaced_.insert(block)) block = paths_.parent(block);
  }

  std::vector<Branch> merge() {
    place_all(paths_.from_lasting_roots());
    place_all(paths_.from_any_root());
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
  void place_all(const Reachability& paths) {
    const std::span<const BlockId> order = paths.order();
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (i % 4096 == 0) view_.progress().step("merging paths", double(i) / double(order.size()));
      if (!unplaced_.contains(order[i])) continue;
      if (const Root* root = paths.root_of(order[i])) {
        place_under_root(*root);
      } else {
        place_children_of(paths.parent(order[i]));
      }
    }
  }

  GroupId number(const std::string& text) {
    return numbers_.try_emplace(text, static_cast<GroupId>(numbers_.size())).first->second;
  }

  void place_under_root(const Root& root) {
    const RootLabel& variable = variables_.find(view_.session(), root);
    const NodeId top = tree_.child(GroupTree::kTop, 0, kFirstRootGroup + number(variables_.key()));
    if (top == branches_.size()) branches_.push_back({variable});
    const SlotName member = view_.names().root(root).member;
    place(root.block, top, member.field.empty() ? "" : SlotLabel{.name = member}.title(),
          member.doubt);
  }

  void place_children_of(BlockId parent) {
    for (const Reference& reference : view_.graph().references_from(parent)) {
      if (!unplaced_.contains(reference.to) || paths_.parent(reference.to) != parent) continue;
      const SlotLabel slot = label_slot(view_.heap(), view_.names(), reference);
      const NodeId above = node_of_[parent];
      if (slot.name.container_detail && slot.name.doubt.empty() && !wanted_.contains(parent)) {
        // What is in a container hangs from the field that owns the container.
        place(reference.to, tree_.nodes()[above].parent, branches_[above].field, "");
      } else {
        place(reference.to, above, slot.merged_title(), slot.name.doubt);
      }
    }
  }

  void place(BlockId block, NodeId above, const std::string& slot, const std::string& doubt) {
    const Block facts = view_.heap().block(block);
    const std::string field = without_indexes(slot);
    const NodeId id = tree_.child(above, number(field), rows_.of(block, facts.size));
    if (id == branches_.size()) branches_.push_back({.field = field, .doubt = doubt});
    Branch& branch = branches_[id];
    if (tree_.nodes()[id].parent != above && branch.repeats_through.empty()) {
      branch.repeats_through = field;
    }
    if (wanted_.contains(block) && branch.here++ == 0) branch.example = facts.address;
    node_of_[block] = id;
    unplaced_.erase(block);
  }

  View& view_;
  const LastingPaths paths_;
  BlockSet wanted_;
  BlockSet unplaced_;  // The wanted blocks and those on their paths, until they have a node.
  FlatArray<NodeId> node_of_;
  TypeRows rows_;
  VariableFinder variables_;
  std::map<std::string, GroupId> numbers_;  // For fields and variables.
  GroupTree tree_{kMaxDepth};
  std::vector<Branch> branches_{1};  // One for each of the tree's nodes.
};

// Shows the branches with the most blocks. A parent has at least as many as its child and comes
// first, so it is never left out before it. Returns how many are left out.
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

}  // namespace

std::unique_ptr<DrawableResult> merge_paths_to_type(Request& request, const std::string& type) {
  auto result = std::make_unique<MergedResult>();
  View view(request, *result);
  result->type = type;
  result->ignored = view.ignored();
  result->certainty = certainty_of(view.session());
  const std::optional<std::uint32_t> zone = request.zone();
  TypeOption wanted(request, type);
  Merger merger(view);
  for_each_size(view.heap(), view.progress(), [&](BlockId block, std::uint64_t size) {
    if ((zone && view.heap().block(block).zone != *zone) || !wanted.matches(block)) return;
    ++result->count;
    result->bytes += size;
    merger.want(block);
  });
  if (result->count == 0) {
    result->unsure_count = wanted.unsure_count();
    result->why_some_may_be_missed = wanted.why_some_may_be_missed();
  }
  wanted.add_warnings(*result);
  result->branches = merger.merge();
  result->omitted = choose_branches(result->branches, read_limit(request));
  if (result->count != result->reachable()) result->certainty.add_warnings(*result);
  return result;
}

}  // namespace inspector
