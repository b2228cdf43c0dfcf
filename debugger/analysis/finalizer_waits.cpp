#include "debugger/analysis/finalizer_waits.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "debugger/analysis/block_groups.h"
#include "debugger/graph/components.h"
#include "debugger/graph/finalization_cycles.h"
#include "debugger/graph/spread.h"
#include "debugger/symbols/unwind.h"

namespace inspector {
namespace {

bool is_programs(const Root& root) { return root.kind != RootKind::kFinalizer; }

template <typename Wanted>
std::vector<Root> roots_where(const Graph& graph, Wanted is_wanted) {
  std::vector<Root> roots;
  for (const Root& root : graph.roots()) {
    if (is_wanted(root)) roots.push_back(root);
  }
  return roots;
}

// The cycles that only other finalizers lead to are among these, unlike the graph's own.
std::vector<Root> cycle_roots(View& view) {
  return find_finalization_cycles(view.heap(), view.graph().forward(),
                                  roots_where(view.graph(), is_programs), view.progress());
}

class Judge {
 public:
  Judge(View& view, const std::vector<Finalizer>& all)
      : view_(view),
        heap_(view.heap()),
        edges_(view.graph().forward()),
        is_certain_(view.certainty().blind_spots.empty()),
        cycles_(edges_, BlockSet(heap_.block_count()), view.progress()),
        held_by_program_(reached_from(roots_where(view.graph(), is_programs))) {
    const std::vector<Root> cycles = cycle_roots(view);
    held_by_cycle_ = reached_from(cycles);
    for (const Root& root : cycles) cycles_.explore(root.block);
    for (const Root& root : cycles) cycle_numbers_.insert(cycles_.component_of(root.block));
    find_blocks_behind_ordered();
    add_edges_to_data(all);
    data_cycles_.emplace(with_data_, BlockSet(heap_.block_count()), view.progress());
  }

  Wait wait_of(const Finalizer& finalizer) {
    using Stage = Finalizer::Stage;
    if (finalizer.stage == Stage::kRunning) return Wait::kRunning;
    if (finalizer.stage == Stage::kQueued) return Wait::kQueued;
    if (finalizer.stage == Stage::kCondemned) return Wait::kCondemned;
    const BlockId block = finalizer.block;
    if (held_by_program_.contains(block)) return Wait::kReachable;
    if (is_held_by_its_data(finalizer)) return Wait::kOwnData;
    if (held_by_cycle_.contains(block)) {
      if (!cycle_numbers_.contains(cycles_.component_of(block))) return Wait::kBehindCycle;
      return cycles_.has_other_blocks(block) ? Wait::kOnCycle : Wait::kPointsToItself;
    }
    if (view_.reachability().reachable(block)) return Wait::kOtherFinalizer;
    if (!is_certain_) return Wait::kUnknown;
    return behind_ordered_.contains(block) ? Wait::kBehindOrdered : Wait::kCollection;
  }

 private:
  BlockSet reached_from(const std::vector<Root>& roots) {
    BlockSet reached(heap_.block_count());
    FlatArray<BlockId> queue;
    for (const Root& root : roots) {
      if (reached.insert(root.block)) queue.push_back(root.block);
    }
    spread(edges_, queue, 0, reached, view_.progress());
    return reached;
  }

  void find_blocks_behind_ordered() {
    std::vector<Root> starts;
    for (const OrderedFinalizer& ordered : heap_.ordered_finalizers()) {
      if (held_by_program_.contains(ordered.block)) continue;
      for (const BlockId next : edges_.of(ordered.block)) {
        if (next != ordered.block) starts.push_back({.block = next});
      }
    }
    behind_ordered_ = reached_from(starts);
  }

  // A finalizer's data stays alive until the finalizer has run, as if its block pointed to it. So
  // the data keeps the block alive for ever just if that makes a cycle.
  void add_edges_to_data(const std::vector<Finalizer>& all) {
    std::unordered_map<BlockId, BlockId> data_of;
    for (const Finalizer& finalizer : all) {
      const BlockId data = heap_.resolve(finalizer.data);
      if (finalizer.stage == Finalizer::Stage::kRegistered && data != kNoBlock) {
        data_of[finalizer.block] = data;
      }
    }
    with_data_.starts.resize(std::size_t{heap_.block_count()} + 1);
    for (BlockId block = 0; block < heap_.block_count() && !data_of.empty(); ++block) {
      if (!held_by_program_.contains(block)) {
        with_data_.neighbours.append(edges_.of(block));
        const auto data = data_of.find(block);
        if (data != data_of.end()) with_data_.neighbours.push_back(data->second);
      }
      with_data_.starts[block + 1] = with_data_.neighbours.size();
    }
  }

  bool is_held_by_its_data(const Finalizer& finalizer) {
    const BlockId data = heap_.resolve(finalizer.data);
    if (data == kNoBlock) return false;
    data_cycles_->explore(finalizer.block);
    return data_cycles_->component_of(data) == data_cycles_->component_of(finalizer.block);
  }

  View& view_;
  const Heap& heap_;
  const Adjacency& edges_;
  bool is_certain_;
  Components cycles_;
  std::unordered_set<std::uint32_t> cycle_numbers_;
  BlockSet held_by_program_;
  BlockSet held_by_cycle_;
  BlockSet behind_ordered_;
  Adjacency with_data_;  // Only the blocks that the program does not hold have edges.
  std::optional<Components> data_cycles_;
};

std::optional<Path> best_path_from_program(View& view, BlockId block) {
  std::map<RootRank, std::vector<Root>> by_rank;
  for (const Root& root : roots_where(view.graph(), is_programs)) {
    by_rank[view.rank_of(root)].push_back(root);
  }
  for (const auto& [rank, roots] : by_rank) {
    if (auto path = nearest_path(view.graph(), roots, block, view.progress())) return path;
  }
  return std::nullopt;
}

std::optional<Path> path_for(View& view, const WaitingFinalizer& waiting) {
  const BlockId block = waiting.finalizer.block;
  const BlockId data = view.heap().resolve(waiting.finalizer.data);
  switch (waiting.wait) {
    case Wait::kOnCycle:
    case Wait::kPointsToItself:
      return shortest_path(view.graph(), block, block, view.progress());
    case Wait::kBehindCycle:
      return nearest_path(view.graph(), cycle_roots(view), block, view.progress());
    case Wait::kOwnData:
      if (data == block) return std::nullopt;
      return shortest_path(view.graph(), data, block, view.progress());
    case Wait::kOtherFinalizer:
      return view.reachability().path(block);
    case Wait::kReachable:
      return best_path_from_program(view, block);
    default:
      return std::nullopt;
  }
}

}  // namespace

FinalizerWaits find_finalizer_waits(View& view, std::optional<std::uint32_t> zone) {
  const Heap& heap = view.heap();
  Finalizers finalizers;
  if (!heap.list_finalizers(finalizers)) {
    throw Error("a snapshot does not have the finalizers: this needs a process or a core");
  }
  FinalizerWaits waits{.queue_waits_for = std::string(finalizers.queue_waits_for)};
  if (finalizers.all.empty()) return waits;
  Judge judge(view, finalizers.all);
  BlockGroups types(view.session());
  std::map<std::tuple<Wait, Address, GroupId, std::uint64_t>, FinalizerGroup> groups;
  for (const Finalizer& finalizer : finalizers.all) {
    if (waits.all.size() % 4096 == 0) {
      view.progress().step("judging finalizers",
                           double(waits.all.size()) / double(finalizers.all.size()));
    }
    const bool has_block = finalizer.block != kNoBlock;
    if (zone && has_block && heap.block(finalizer.block).zone != *zone) continue;
    const WaitingFinalizer& waiting =
        waits.all.emplace_back(WaitingFinalizer{finalizer, judge.wait_of(finalizer)});
    const GroupId type = has_block ? types.of_block(finalizer.block) : 0;
    FinalizerGroup& group = groups[{waiting.wait, finalizer.function, type, finalizer.thread}];
    if (group.count++ == 0) group = {waiting, types.name(type), 1};
  }
  for (auto& [key, group] : groups) waits.groups.push_back(std::move(group));
  std::ranges::stable_sort(waits.all, {}, &WaitingFinalizer::wait);
  std::ranges::stable_sort(waits.groups, [](const FinalizerGroup& a, const FinalizerGroup& b) {
    return std::tie(a.first.wait, b.count) < std::tie(b.first.wait, a.count);
  });
  return waits;
}

std::optional<ExplainedPath> explain_wait(View& view, const WaitingFinalizer& waiting) {
  const std::optional<Path> path = path_for(view, waiting);
  return path ? std::optional(explain_path(view, *path)) : std::nullopt;
}

std::vector<SourceLocation> calls_in(Session& session, const Finalizer& running) {
  constexpr std::size_t kMostCalls = 12;
  const std::vector<Thread>& threads = session.target().threads();
  const auto thread = std::ranges::find(threads, running.thread, &Thread::os_id);
  if (thread == threads.end()) return {};
  const Symbols& symbols = session.symbols();
  const std::optional<Symbol> function = symbols.containing(running.function);
  std::vector<SourceLocation> calls;
  for (const Frame& frame : unwind(symbols.modules(), thread->registers)) {
    const std::vector<SourceLocation> here = symbols.inlined_call_sites(frame.instruction() + 1);
    calls.insert(calls.end(), here.begin(), here.end());
    const bool is_outermost = function && frame.instruction() - function->address < function->size;
    if (is_outermost || calls.size() >= kMostCalls) break;
  }
  return calls;
}

}  // namespace inspector
