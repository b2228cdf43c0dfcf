// roots: why a block is alive, or why it will be freed.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "debugger/commands/common/block_facts.h"
#include "debugger/commands/common/drawing.h"
#include "debugger/commands/common/merged_paths.h"
#include "debugger/commands/common/namer.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/path_list.h"
#include "debugger/commands/common/tally.h"
#include "debugger/commands/common/unscanned_holders.h"
#include "debugger/naming/ignore_filter.h"

namespace inspector {
namespace {

constexpr std::uint64_t kDefaultMaxPaths = 10;
constexpr std::size_t kScreenLines = 24;

struct RootsResult : DrawableResult {
  BlockFacts facts;
  std::vector<std::string> ignored;
  Certainty certainty;
  std::size_t max_lines = kScreenLines;

  std::uint64_t root_count = 0;
  std::vector<ExplainedPath> paths;
  std::size_t paths_in_text = 0;
  Tally other_roots;
  bool only_doubtful = false;
  bool freed_by_its_thread = false;

  std::string freed_by;
  std::uint64_t garbage_leading_here = 0;
  std::uint64_t weak_slots = 0;
  UnscannedHolders holders;

  void write_text(TextWriter& text) const override {
    facts.write_headline(text);
    text.gap();
    if (root_count != 0) return write_roots(text);
    if (certainty.blind_spots.empty()) return write_fate(text);
    text.line(Text("unknown", Style::kWarning) + ": no root was found" + ignoring_clause(ignored) +
              ", but one may have been missed:");
    for (const std::string& spot : certainty.blind_spots) text.line(spot, 2);
    holders.write_text(text, max_lines);
  }

  void write_roots(TextWriter& text) const {
    text.line(Text(counted(root_count, "root"), Style::kBold) + ignoring_clause(ignored));
    write_paths(text, std::span(paths).first(paths_in_text));
    text.omitted(root_count - paths_in_text, "root", "--max-paths");
    other_roots.write(text, 4);
    if (!only_doubtful) return;
    text.gap();
    text.line({"Only doubtful references hold it: nothing else does.", Style::kWarning});
  }

  void write_fate(TextWriter& text) const {
    text.line(Text("unreachable", Style::kBold) + ignoring_clause(ignored) +
              ": no root leads to it");
    text.line(fmt::format("it {} be freed by {}", ignored.empty() ? "will" : "would", freed_by));
    if (garbage_leading_here != 0) {
      text.line(counted(garbage_leading_here, "other unreachable block leads",
                        "other unreachable blocks lead") +
                " to it");
    }
    if (weak_slots != 0) text.line(counted(weak_slots, "weak slot") + " will be cleared");
    holders.write_text(text, max_lines);
  }

  void write_json(JsonWriter& json) const override {
    json.object("block", [&] { facts.write_fields(json); });
    json.field("status", certainty.status(root_count != 0)).field("root_count", root_count);
    json.objects("paths", paths, [&](const ExplainedPath& path) { write_path_fields(json, path); });
    holders.write_fields(json);
    json.field("ignored", ignored).field("only_doubtful", only_doubtful);
    json.field("held_only_from_outside_its_thread", freed_by_its_thread);
    json.name("freed_by", freed_by).field("blind_spots", certainty.blind_spots);
  }

  void draw(Diagram& diagram) const override {
    const std::uint64_t kept = facts.retained_bytes.value_or(0);
    const std::string key = hex(facts.block.address);
    diagram.add_node(key, NodeRole::kTarget,
                     {facts.label.title(), key + ", " + format_bytes(facts.block.size),
                      root_count == 0 ? certainty.status(false)
                      : kept != 0     ? "keeps " + format_bytes(kept) + " alive"
                                      : ""});
    for (const ExplainedPath& path : paths) diagram.add_path(path);
    holders.draw(diagram);
    if (root_count == paths.size()) return;
    diagram.add_node("more", NodeRole::kSummary, {counted(root_count - paths.size(), "more root")});
    diagram.add_edge("more", key, "...");
  }
};

// A thread collects its local blocks from its own stack and registers alone.
bool is_held_within_its_thread(const Graph& graph, BlockId target, Progress& progress) {
  const Heap& heap = graph.heap();
  const std::uint64_t thread = heap.block(target).local_to;
  BlockSet seen(graph.block_count());
  FlatArray<BlockId> pending;
  seen.insert(target);
  for (pending.push_back(target); !pending.empty();) {
    const BlockId block = pending.back();
    pending.pop_back();
    for (const BlockId referrer : graph.reverse(progress).of(block)) {
      if (heap.block(referrer).local_to == thread && seen.insert(referrer)) {
        pending.push_back(referrer);
      }
    }
  }
  return std::any_of(graph.roots().begin(), graph.roots().end(), [&](const Root& root) {
    return root.thread == thread && seen.contains(root.block) &&
           (root.kind == RootKind::kStack || root.kind == RootKind::kRegister);
  });
}

// Whether a path without any doubtful step exists is settled as cheaply as it can be: by the paths
// at hand, then by the roots alone, and only then by judging every reference in the heap.
bool is_held_only_doubtfully(View& view, BlockId target, const RootSearch& search,
                             const std::vector<ExplainedPath>& paths) {
  const auto is_sure = [](const ExplainedPath& path) { return path.doubt.empty(); };
  if (std::any_of(paths.begin(), paths.end(), is_sure)) return false;
  const std::string doubtful[] = {"doubtful"};
  const Filter filter = IgnoreFilter(view.names(), doubtful).filter();
  std::size_t number = 0;
  for (; number < search.root_count() && filter.ignores_root(search.root(number)); ++number) {
    view.progress().step("judging roots", double(number) / double(search.root_count()));
  }
  if (number == search.root_count()) return true;
  if (is_sure(explain_path(view.graph(), view.names(), search.path(number), view.progress()))) {
    return false;
  }
  const Graph sure = view.graph().without(filter, view.progress());
  return !nearest_path(sure, sure.roots(), target, view.progress());
}

// The numbers of the roots in the order of listing. JSON has the shortest path first. A person
// wants first the roots that last, then the variables of threads, and last what may be stale.
std::vector<std::size_t> order_roots(View& view, const RootSearch& search, bool for_text) {
  constexpr std::size_t kMostJudged = 100;  // Judging a stack slot unwinds its thread.
  std::vector<std::size_t> numbers(search.root_count());
  std::iota(numbers.begin(), numbers.end(), 0);
  if (!for_text) return numbers;
  std::stable_partition(numbers.begin(), numbers.end(), [&](std::size_t number) {
    const RootKind kind = search.root(number).kind;
    return kind != RootKind::kStack && kind != RootKind::kRegister;
  });
  const auto judged = static_cast<std::ptrdiff_t>(std::min(numbers.size(), kMostJudged));
  std::stable_partition(numbers.begin(), numbers.begin() + judged, [&](std::size_t number) {
    view.progress().step("judging roots", 0);
    return label_root(view.heap(), view.names(), search.root(number)).doubt().empty();
  });
  return numbers;
}

void explain_roots(Request& request, View& view, const RootSearch& search, RootsResult& result) {
  const BlockId target = search.visited().front();
  const std::uint64_t listed =
      std::min(result.root_count, request.number("--max-paths", kDefaultMaxPaths));
  PathExplainer explainer(view.graph(), view.names(), view.progress(), read_path_limits(request));
  const std::vector<std::size_t> order = order_roots(view, search, !request.has("--json"));
  for (const std::size_t number : std::span(order).first(listed)) {
    result.paths.push_back(explainer.explain(search.path(number)));
  }
  const auto typed =
      std::find_if(result.paths.begin(), result.paths.end(),
                   [](const ExplainedPath& path) { return !path.target().type.empty(); });
  result.facts = gather_facts(view.session(), typed != result.paths.end() ? typed->target()
                                              : listed != 0               ? result.paths[0].target()
                                                            : Namer(view.session()).block(target));
  if (!request.has("--json")) {
    result.paths_in_text =
        result.max_lines == kNoLimit ? listed : paths_that_fit(result.paths, result.max_lines);
    for (std::size_t number = result.paths_in_text; number < result.root_count; ++number) {
      view.progress().step("counting roots", double(number) / double(result.root_count));
      result.other_roots.add_root(view.session(), search.root(order[number]));
    }
  }
  result.only_doubtful = is_held_only_doubtfully(view, target, search, result.paths);
  if (wants_retained_sizes(request)) result.facts.add_retained_size(view.dominators());

  result.freed_by_its_thread =
      result.facts.block.local_to != 0 && result.certainty.blind_spots.empty() &&
      !is_held_within_its_thread(view.session().graph(), target, view.progress());
  if (result.freed_by_its_thread) {
    result.warnings.push_back(fmt::format(
        "it is local to {0} and held only from outside that thread, so {0} will free it anyway: "
        "store it through a write barrier, or share it before handing it over",
        result.facts.local_thread));
  }
  for (const std::string& spot : result.certainty.blind_spots) {
    result.warnings.push_back("it may have more roots: " + spot);
  }
}

void explain_fate(Request& request, View& view, const RootSearch& search, RootsResult& result) {
  const BlockId target = search.visited().front();
  const Heap& heap = view.heap();
  result.facts = gather_facts(view.session(), Namer(view.session()).block(target));
  if (request.has("--sizes")) result.facts.retained_bytes = result.facts.retained_blocks = 0;
  if (result.certainty.blind_spots.empty()) result.freed_by = heap.freed_by(target);
  result.garbage_leading_here = search.visited().size() - 1;
  for (const WeakSlot& slot : heap.weak_slots()) {
    result.weak_slots += heap.find(slot.value) == target ? 1 : 0;
  }
  // The text gives the blind spots as its reason, so it needs no warning of them.
  Certainty to_warn_of = result.certainty;
  if (!request.has("--json")) to_warn_of.blind_spots.clear();
  to_warn_of.add_warnings(result);
  if (view.session().has_target()) {
    result.holders = find_unscanned_holders(
        view, search, request.number("--max-paths", kDefaultMaxPaths), read_path_limits(request));
  }
}

std::unique_ptr<Result> run(Request& request) {
  read_path_limits(request);
  if (const auto type = request.value("--type")) {
    if (!request.operands().empty()) throw UsageError("give an address or --type, not both");
    return draw_if_asked(request, merge_paths_to_type(request, *type));
  }
  const BlockId target = request.block_at(request.address());
  auto result = std::make_unique<RootsResult>();
  View view(request, *result);
  result->ignored = view.ignored();
  result->certainty = certainty_of(view.session());
  if (request.has("--max-paths")) result->max_lines = kNoLimit;

  const RootSearch search(view.graph(), target, view.progress());
  result->root_count = search.root_count();
  if (result->root_count != 0) {
    explain_roots(request, view, search, *result);
  } else {
    explain_fate(request, view, search, *result);
  }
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
               limit_option("branches with --type")}),
          .run = run};
}

}  // namespace inspector
