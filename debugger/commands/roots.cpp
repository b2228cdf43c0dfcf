// roots: why a block is alive, or why it will be freed.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/roots.h"
#include "debugger/commands/common/drawing.h"
#include "debugger/commands/common/field_options.h"
#include "debugger/commands/common/merged_paths.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/view.h"
#include "debugger/render/dangling_pointers.h"
#include "debugger/render/facts.h"
#include "debugger/render/unscanned_holders.h"

namespace inspector {
namespace {

constexpr std::uint64_t kDefaultMaxPaths = 10;
constexpr std::size_t kScreenLines = 24;

struct RootsResult : DrawableResult {
  RootsOfBlock found;
  std::vector<std::string> ignored;
  std::size_t max_lines = kScreenLines;

  void write_text(TextWriter& text) const override {
    write_headline(text, found.facts);
    text.gap();
    if (found.root_count != 0) return write_roots(text);
    if (found.certainty.blind_spots.empty()) return write_fate(text);
    text.line(Text("unknown", Style::kWarning) + ": no root was found" + ignoring_clause(ignored) +
              (found.is_survivor ? ", but it survived the last collection:"
                                 : ", but one may have been missed:"));
    for (const std::string& spot : found.certainty.blind_spots) text.line(spot, 2);
    write_unscanned_holders(text, found.holders, max_lines);
  }

  void write_roots(TextWriter& text) const {
    text.line(Text(counted(found.root_count, "root"), Style::kBold) + ignoring_clause(ignored));
    write_paths(text, std::span(found.paths).first(found.paths_shown));
    text.omitted(found.root_count - found.paths_shown, "root", "--max-paths");
    write_tally(text, found.other_roots, 4);
    const auto is_for_finalizer = [](const ExplainedPath& path) {
      return path.root->kind == RootKind::kFinalizer;
    };
    if (found.paths.size() == found.root_count &&
        std::ranges::all_of(found.paths, is_for_finalizer)) {
      text.gap();
      text.line("It is kept only for finalizers. `gc finalizers` says why they have not run.");
    }
    if (!found.only_doubtful) return;
    text.gap();
    text.line({"Only doubtful references hold it: nothing else does.", Style::kWarning});
  }

  void write_fate(TextWriter& text) const {
    if (found.from_garbage) {
      text.line(Text("garbage", Style::kBold) + ignoring_clause(ignored) +
                ": only a dead block leads to it");
      return write_hops(text, *found.from_garbage, 2);
    }
    if (found.facts.label.in_malloc) {
      return text.line(Text("unreachable", Style::kBold) + ignoring_clause(ignored) +
                       ": no variable or block leads to it");
    }
    text.line(Text("unreachable", Style::kBold) + ignoring_clause(ignored) +
              ": no root leads to it");
    text.line(
        fmt::format("it {} be freed by {}", ignored.empty() ? "will" : "would", found.freed_by));
    if (found.garbage_leading_here != 0) {
      text.line(counted(found.garbage_leading_here, "other unreachable block leads",
                        "other unreachable blocks lead") +
                " to it");
    }
    if (found.weak_slots != 0)
      text.line(counted(found.weak_slots, "weak slot") + " will be cleared");
    write_unscanned_holders(text, found.holders, max_lines);
  }

  void write_json(JsonWriter& json) const override {
    json.field("block", found.facts);
    json.field("status", found.certainty.status(found.root_count != 0))
        .field("root_count", found.root_count);
    // These are the paths that text has too, but scripts are promised the shortest first.
    std::vector<ExplainedPath> paths = found.paths;
    std::stable_sort(paths.begin(), paths.end(),
                     [](const auto& a, const auto& b) { return a.length < b.length; });
    json.field("paths", paths);
    if (found.facts.label.in_malloc) json.field("from_garbage", found.from_garbage);
    write_fields_of(json, found.holders);
    json.field("ignored", ignored).field("only_doubtful", found.only_doubtful);
    json.field("held_only_from_outside_its_thread", found.freed_by_its_thread);
    json.field("survived_with_no_known_root", found.is_survivor);
    json.name("freed_by", found.freed_by).field("blind_spots", found.certainty.blind_spots);
  }

  void draw(Diagram& diagram) const override {
    const std::string kept = found.facts.kept_bytes() != 0
                                 ? "keeps " + format_retained(*found.facts.retained) + " alive"
                                 : "";
    const std::string key = hex(found.facts.block.address);
    diagram.add_node(key, NodeRole::kTarget,
                     {found.facts.label.title(), key + ", " + format_bytes(found.facts.block.size),
                      found.root_count == 0 ? found.certainty.status(false) : kept});
    for (const ExplainedPath& path : found.paths) diagram.add_path(path);
    draw_unscanned_holders(diagram, found.holders);
    if (found.root_count == found.paths.size()) return;
    diagram.add_node("more", NodeRole::kSummary,
                     {counted(found.root_count - found.paths.size(), "more root")});
    diagram.add_edge("more", key, "...");
  }
};

struct FreedResult : Result {
  FreedFacts freed;

  void write_text(TextWriter& text) const override { write_freed(text, freed); }
  void write_json(JsonWriter& json) const override {
    json.field("block", nullptr).field("status", "freed").field("root_count", 0);
    json.field("paths", std::vector<ExplainedPath>()).field("freed", freed);
  }
};

void add_warnings(const Request& request, RootsResult& result) {
  const RootsOfBlock& found = result.found;
  if (found.root_count == 0) {
    // The text gives the blind spots as its reason, so it needs no warning of them.
    Certainty to_warn_of = found.certainty;
    if (!request.has("--json")) to_warn_of.blind_spots.clear();
    return warn_of(to_warn_of, result);
  }
  if (found.freed_by_its_thread) {
    result.warnings.push_back(fmt::format(
        "it is local to {0} and held only from outside that thread, so {0} will free it anyway: "
        "store it through a write barrier, or share it before handing it over",
        found.facts.local_thread));
  }
  result.warn_of_each("it may have more roots: ", found.certainty.blind_spots);
}

std::unique_ptr<Result> run(Request& request) {
  read_path_limits(request);
  if (const auto type = request.value("--type")) {
    if (!request.operands().empty()) throw UsageError("give an address or --type, not both");
    return draw_if_asked(request, merge_paths_to_type(request, *type));
  }
  if (request.has("--where") || request.has("--show")) {
    throw UsageError("--where and --show go with --type");
  }
  const Address address = request.address();
  const std::uint64_t max_paths = request.number("--max-paths", kDefaultMaxPaths);
  if (auto freed = find_freed(request.view(), address, std::max<std::uint64_t>(max_paths, 1))) {
    if (request.has("--dot") || request.has("--svg"))
      throw Error(hex(address) + " has been freed, so it has no paths to draw");
    auto result = std::make_unique<FreedResult>();
    result->freed = std::move(*freed);
    return result;
  }
  const BlockId target = request.block_or_chunk_at(address);
  auto result = std::make_unique<RootsResult>();
  if (request.has("--max-paths")) result->max_lines = kNoLimit;
  RootsOptions options{.max_paths = max_paths,
                       .path_limits = read_path_limits(request),
                       .wants_retained_size = wants_retained_sizes(request)};
  if (!request.has("--json")) {
    options.count_shown = [lines = result->max_lines](std::span<const ExplainedPath> paths) {
      return lines == kNoLimit ? paths.size() : paths_that_fit(paths, lines);
    };
  }
  result->ignored = request.view().ignored();
  result->found = find_roots_of(request.view().having(target), target, options);
  add_warnings(request, *result);
  return draw_if_asked(request, std::move(result));
}

}  // namespace

Command roots_command() {
  return {.name = "roots",
          .operands = "ADDR",
          .brief = "why a block is alive, or why it will be freed",
          .description =
              "Shows a shortest path from each root. If there is none, it looks for pointers in "
              "memory that the collector does not scan. A ? marks an inferred type.",
          .example = "roots doc",
          .options = with_drawing_options(
              {{"--max-paths", "N", "show N paths, or all (10, or as many as fit a screen)"},
               max_hops_option(),
               ignore_option(),
               sizes_option(),
               {"--type", "TYPE", "in place of ADDR: merge the paths to every block of a type"},
               where_option(),
               show_option(),
               limit_option("branches with --type")}),
          .run = run};
}

}  // namespace inspector
