#include "debugger/commands/common/merged_paths.h"

#include <fmt/core.h>

#include "debugger/analysis/merged_paths.h"
#include "debugger/commands/common/field_options.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/type_option.h"
#include "debugger/commands/common/view.h"
#include "debugger/render/branches.h"

namespace inspector {
namespace {

using NodeId = GroupTree::NodeId;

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
  std::string conditions;                     // " where closed == true"
  std::map<NodeId, ShownFields> of_examples;  // By branch.

  std::uint64_t reachable() const { return branches[GroupTree::kTop].count; }

  void write_text(TextWriter& text) const override {
    if (!why_some_may_be_missed.empty()) {
      return text.line(Text("cannot tell", Style::kWarning) + " whether any block is of type " +
                       Text(type, Style::kType) + conditions + ": " + why_some_may_be_missed);
    }
    Text headline = counted(count, "block") + " of type " + Text(type, Style::kType) + conditions;
    if (count == 0) return text.line(headline);
    headline += fmt::format(", {}: {} reachable", format_bytes(bytes), format_count(reachable()));
    if (count != reachable()) {
      headline +=
          fmt::format(", {} {}", format_count(count - reachable()), certainty.status(false));
    }
    text.line(headline + ignoring_clause(ignored));
    if (reachable() != 0) text.gap();
    text.table(branch_table(branches, [&](NodeId id) { return of_examples.at(id).text(); }));
    if (omitted != 0) {
      text.line({fmt::format("... {}; --limit shows more",
                             counted(omitted, "smaller branch", "smaller branches")),
                 Style::kFaint});
    }
  }

  // It recurses no deeper than kMaxBranchDepth.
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
          write_fields_of(json, branch.type);
          json.name("doubt", branch.doubt).name("repeats_through", branch.repeats_through);
        }
        json.field("count", branch.count).field("count_here", branch.here);
        json.address("example", branch.here == 0 ? std::nullopt : std::optional(branch.example));
        if (branch.here != 0) of_examples.at(id).write_field(json);
        write_children(json, "children", id);
      });
    });
  }

  void write_json(JsonWriter& json) const override {
    json.field("type", type).field("ignored", ignored).field("count", count).field("bytes", bytes);
    json.field("unsure_count", unsure_count).name("doubt", why_some_may_be_missed);
    json.field("reachable_count", reachable()).field("branches_omitted", omitted);
    write_children(json, "tree", GroupTree::kTop);
  }

  void draw(Diagram& diagram) const override { draw_branches(diagram, branches); }
};

}  // namespace

std::unique_ptr<DrawableResult> merge_paths_to_type(Request& request, const std::string& type) {
  auto result = std::make_unique<MergedResult>();
  FieldOptions fields(request);
  for (const std::string& test : request.values("--where")) {
    result->conditions += (result->conditions.empty() ? " where " : " and ") + test;
  }
  View& view = request.view();
  result->type = type;
  result->ignored = view.ignored();
  const std::optional<std::uint32_t> zone = request.zone();
  TypeOption wanted(request, type);
  FlatArray<BlockId> reachable;
  const auto choose = [&](BlockId block, std::uint64_t size) {
    if ((zone && view.heap().block(block).zone != *zone) || !wanted.matches(block)) return;
    if (!fields.matches(block)) return;
    ++result->count;
    result->bytes += size;
    reachable.push_back(block);
  };
  const Reachability& paths =
      view.for_holders().holders([&] { for_each_size(view.heap(), view.progress(), choose); });
  const auto is_garbage = [&](BlockId block) { return !paths.reachable(block); };
  reachable.resize(std::remove_if(reachable.begin(), reachable.end(), is_garbage) -
                   reachable.begin());
  if (result->count == 0) {
    result->unsure_count = wanted.unsure_count();
    result->why_some_may_be_missed = wanted.why_some_may_be_missed();
  }
  fields.conclude(result->count, result->why_some_may_be_missed, *result);
  wanted.add_warnings(*result);
  result->certainty = view.certainty();
  result->branches = PathMerger(view).merge(reachable);
  result->omitted = choose_branches(result->branches, read_limit(request));
  for (NodeId id = 0; id < result->branches.size(); ++id) {
    const Branch& branch = result->branches[id];
    if (!branch.shown || branch.here == 0) continue;
    result->of_examples[id] = fields.show(view.heap().find(branch.example));
  }
  if (result->count != result->reachable()) warn_of(result->certainty, *result);
  return result;
}

}  // namespace inspector
