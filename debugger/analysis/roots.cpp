#include "debugger/analysis/roots.h"

#include <algorithm>
#include <numeric>

#include "debugger/analysis/namer.h"
#include "debugger/analysis/owners.h"
#include "debugger/analysis/rootless_survivors.h"
#include "debugger/analysis/variable_finder.h"
#include "debugger/graph/list_checker.h"
#include "debugger/heap/overlay.h"

namespace inspector {
namespace {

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
    return root.thread == thread && seen.contains(root.block) && is_transient(root);
  });
}

// Whether a path without any doubtful step exists is settled as cheaply as it can be: by the paths
// at hand, then by the roots alone, and only then by judging every reference in the heap.
bool is_held_only_doubtfully(View& view, BlockId target, const RootSearch& search,
                             const std::vector<ExplainedPath>& paths) {
  const auto is_sure = [](const ExplainedPath& path) { return !path.is_doubtful(); };
  if (std::any_of(paths.begin(), paths.end(), is_sure)) return false;
  std::size_t number = 0;
  for (; number < search.root_count() && view.rank_of(search.root(number)) == RootRank::kDoubtful;
       ++number) {
    view.progress().step("judging roots", double(number) / double(search.root_count()));
  }
  if (number == search.root_count()) return true;
  if (is_sure(explain_path(view, search.path(number)))) {
    return false;
  }
  if (target >= view.heap().first_chunk()) return false;
  const std::string doubtful[] = {"doubtful"};
  const Graph sure = view.graph().without(
      IgnoreFilter(view.heap(), view.names(), doubtful, view.progress()).filter(), view.progress());
  return !nearest_path(sure, sure.roots(), target, view.progress());
}

// The numbers of the roots: by rank, and within a rank the nearest first. Ranking is slow, so it
// ends once the first `wanted` are settled, and the roots that it has not come to go last.
std::vector<std::size_t> order_roots(View& view, const RootSearch& search, std::uint64_t wanted) {
  std::vector<RootRank> ranks(search.root_count(), RootRank::kDoubtful);
  std::uint64_t settled = 0;
  for (const RootRank best : {RootRank::kLasting, RootRank::kVariable}) {
    for (std::size_t number = 0; number < ranks.size() && settled < wanted; ++number) {
      if (is_transient(search.root(number)) != (best == RootRank::kVariable)) continue;
      view.progress().step("judging roots", double(number) / double(ranks.size()));
      ranks[number] = view.rank_of(search.root(number));
      if (ranks[number] == best) ++settled;
    }
  }
  std::vector<std::size_t> numbers(ranks.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::stable_sort(numbers.begin(), numbers.end(),
                   [&](std::size_t a, std::size_t b) { return ranks[a] < ranks[b]; });
  return numbers;
}

void explain_roots(View& view, const RootSearch& search, const RootsOptions& options,
                   RootsOfBlock& found) {
  const BlockId target = search.visited().front();
  const std::vector<std::size_t> order = order_roots(view, search, options.max_paths);
  ListChecker lists(view.heap());
  std::vector<ExplainedPath>& paths = found.paths;
  for (const std::size_t number :
       std::span(order).first(std::min(found.root_count, options.max_paths))) {
    paths.push_back(explain_path(view, search.path(number), options.path_limits, lists));
  }
  const auto typed = std::ranges::find_if(
      paths, [](const ExplainedPath& path) { return !path.target().type.empty(); });
  found.facts =
      gather_facts(view.session(), typed != paths.end() ? typed->target()
                                   : !paths.empty()     ? paths[0].target()
                                                        : Namer(view.session()).block(target));
  if (options.count_shown) {
    found.paths_shown = options.count_shown(paths);
    VariableFinder variables;
    for (std::size_t i = found.paths_shown; i < found.root_count; ++i) {
      view.progress().step("counting roots", double(i) / double(found.root_count));
      ++found.other_roots[variables.kind_of(view.session(), search.root(order[i]))];
    }
  }
  found.only_doubtful = is_held_only_doubtfully(view, target, search, paths);
  if (options.wants_retained_size) found.facts.retained = view.retained(target);
  found.freed_by_its_thread =
      found.facts.block.local_to != 0 && found.certainty.blind_spots.empty() &&
      !is_held_within_its_thread(view.session().graph(), target, view.progress());
}

void explain_fate(View& view, const RootSearch& search, const RootsOptions& options,
                  RootsOfBlock& found) {
  const BlockId target = search.visited().front();
  const Heap& heap = view.heap();
  found.facts = gather_facts(view.session(), Namer(view.session()).block(target));
  if (options.wants_retained_size) {
    found.facts.retained = {.knows_malloc_bytes = view.knows_malloc_bytes()};
  }
  if (found.facts.label.in_malloc) {
    if (const auto path = find_way_from_garbage(view, search)) {
      found.from_garbage = explain_path(view, *path, options.path_limits);
    } else if (const std::string& why = view.session().malloc_memory()->shortfall; !why.empty()) {
      found.certainty.blind_spots.push_back(why);
    }
    return;
  }
  if (found.certainty.blind_spots.empty()) found.freed_by = heap.freed_by(target);
  found.is_survivor = is_rootless_survivor(view.session(), target);
  found.garbage_leading_here = search.visited().size() - 1;
  for (const WeakSlot& slot : heap.weak_slots()) {
    found.weak_slots += heap.find(slot.value) == target ? 1 : 0;
  }
  if (view.session().has_target()) {
    found.holders = find_unscanned_holders(view, search, options.max_paths, options.path_limits);
    found.holders.may_be_roots = found.is_survivor;
  }
}

}  // namespace

RootsOfBlock find_roots_of(View& view, BlockId block, const RootsOptions& options) {
  const RootSearch search = view.search_roots(block);
  RootsOfBlock found{.certainty = view.certainty(), .root_count = search.root_count()};
  (found.root_count != 0 ? explain_roots : explain_fate)(view, search, options, found);
  return found;
}

}  // namespace inspector
