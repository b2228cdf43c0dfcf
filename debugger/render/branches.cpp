// The functions here recurse no deeper than kMaxBranchDepth.
#include "debugger/render/branches.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <tuple>

namespace inspector {
namespace {

using NodeId = GroupTree::NodeId;

void add_rows(Table& table, const std::vector<Branch>& branches, const DescribeExample& describe,
              NodeId parent, std::size_t depth) {
  for (const NodeId id : branches[parent].children) {
    const Branch& branch = branches[id];
    if (!branch.shown) continue;
    Text line(std::string(2 * depth, ' '));
    if (branch.root) {
      line += text_of(*branch.root);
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
      if (const Text more = describe ? describe(id) : Text(); !more.empty()) line += "  " + more;
    }
    table.add({{format_count(branch.count), Style::kBold}, line});
    add_rows(table, branches, describe, id, depth + 1);
  }
}

// Two branches share a box if they have the same type, and lead on by the same fields to the same
// boxes.
class Boxes {
 public:
  explicit Boxes(const std::vector<Branch>& branches) : branches_(branches) {
    for (const NodeId id : branches[GroupTree::kTop].children) {
      if (branches[id].shown) place(id);
    }
  }

  void draw(Diagram& diagram) const {
    for (std::size_t number = 0; number < boxes_.size(); ++number) {
      const Box& box = boxes_[number];
      const Branch& like = *box.first;
      const std::string key = std::to_string(number);
      if (like.root) {
        diagram.add_root(key, *like.root);
      } else {
        diagram.add_node(
            key, box.here != 0 ? NodeRole::kTarget : NodeRole::kBlock,
            {like.type.title(), box.here != 0 ? counted(box.here, "block") : "",
             like.repeats_through.empty() ? "" : "and on through " + like.repeats_through});
      }
      for (const auto& [link, count] : box.counts) {
        const auto& [field, is_doubtful, to] = link;
        diagram.add_edge_through_label(key, std::to_string(to),
                                       {field, "leads to " + format_count(count)}, is_doubtful);
      }
    }
  }

 private:
  using Link = std::tuple<std::string, bool, std::size_t>;  // Field, doubt and box.
  struct Box {
    const Branch* first = nullptr;
    std::uint64_t here = 0;
    std::map<Link, std::uint64_t> counts;
  };

  std::size_t place(NodeId id) {
    const Branch& branch = branches_[id];
    std::map<Link, std::uint64_t> counts;
    std::set<Link> links;
    for (const NodeId child : branch.children) {
      const Branch& next = branches_[child];
      if (!next.shown) continue;
      const Link link(next.field, !next.doubt.empty(), place(child));
      links.insert(link);
      counts[link] += next.count;
    }
    const std::string kind =
        branch.root ? std::to_string(id)
                    : fmt::format("{} {} {} {}", branch.type.title(), branch.type.qualified_name,
                                  branch.repeats_through, branch.here != 0);
    const auto [known, is_new] = numbers_.try_emplace({kind, links}, boxes_.size());
    if (is_new) boxes_.push_back({&branch});
    Box& box = boxes_[known->second];
    box.here += branch.here;
    for (const auto& [link, count] : counts) box.counts[link] += count;
    return known->second;
  }

  const std::vector<Branch>& branches_;
  std::map<std::pair<std::string, std::set<Link>>, std::size_t> numbers_;
  std::vector<Box> boxes_;
};

}  // namespace

Table branch_table(const std::vector<Branch>& branches, const DescribeExample& describe) {
  Table table{{{"", Align::kRight}, {}}};
  add_rows(table, branches, describe, GroupTree::kTop, 0);
  return table;
}

void draw_branches(Diagram& diagram, const std::vector<Branch>& branches) {
  Boxes(branches).draw(diagram);
}

}  // namespace inspector
