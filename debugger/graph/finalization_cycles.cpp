#include "debugger/graph/finalization_cycles.h"

#include <algorithm>
#include <unordered_set>

#include "debugger/graph/spread.h"

namespace inspector {
namespace {

constexpr std::size_t kStepsBetweenChecks = 1 << 16;
constexpr const char* kPhase = "finding finalization cycles";

// Tarjan's strongly connected components, without recursion.
class Components {
 public:
  // The blocks in `left_out` are not visited.
  Components(const Adjacency& edges, BlockSet left_out, Progress& progress)
      : edges_(edges),
        progress_(progress),
        closed_(std::move(left_out)),
        lowest_(edges.block_count()),
        in_company_(edges.block_count()) {}

  void explore(BlockId start) {
    if (closed_.contains(start)) return;
    for (open(start); !calls_.empty();) {
      if (++steps_ % kStepsBetweenChecks == 0) {
        progress_.step(kPhase, double(opened_) / edges_.block_count());
      }
      Call& call = calls_.back();
      const std::span<const BlockId> targets = edges_.of(call.block);
      if (call.next_edge == targets.size()) {
        if (lowest_[call.block] == call.number) close_component_of(call.block);
        calls_.pop_back();
        continue;
      }
      // An edge to a new block is looked at again once that block has been explored.
      const BlockId target = targets[call.next_edge];
      if (closed_.contains(target)) {
        ++call.next_edge;
      } else if (lowest_[target] == 0) {
        open(target);
      } else {
        lowest_[call.block] = std::min(lowest_[call.block], lowest_[target]);
        ++call.next_edge;
      }
    }
  }

  // Equal for the blocks of one component; 0 for a block that was left out.
  std::uint32_t component_of(BlockId block) const { return lowest_[block]; }
  bool has_other_blocks(BlockId block) const { return in_company_.contains(block); }

 private:
  struct Call {
    BlockId block;
    std::uint32_t number;
    std::uint32_t next_edge;
  };

  void open(BlockId block) {
    lowest_[block] = ++opened_;
    open_.push_back(block);
    calls_.push_back({block, opened_, 0});
  }

  void close_component_of(BlockId first) {
    const bool is_alone = open_.back() == first;
    for (BlockId block = kNoBlock; block != first; open_.pop_back()) {
      block = open_.back();
      closed_.insert(block);
      lowest_[block] = lowest_[first];
      if (!is_alone) in_company_.insert(block);
    }
  }

  const Adjacency& edges_;
  Progress& progress_;
  BlockSet closed_;
  // The lowest number of an open block that each is known to lead to; 0 until it is opened.
  FlatArray<std::uint32_t> lowest_;
  BlockSet in_company_;
  FlatArray<BlockId> open_;
  FlatArray<Call> calls_;
  std::uint32_t opened_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace

std::vector<Root> find_finalization_cycles(const Heap& heap, const Adjacency& edges,
                                           std::span<const Root> other_roots, Progress& progress) {
  std::vector<OrderedFinalizer> finalizers = heap.ordered_finalizers();
  if (finalizers.empty()) return {};
  std::ranges::sort(finalizers, {}, &OrderedFinalizer::block);

  BlockSet held(edges.block_count());
  FlatArray<BlockId> queue;
  for (const Root& root : other_roots) {
    if (held.insert(root.block)) queue.push_back(root.block);
  }
  spread(edges, queue, 0, held, progress);

  Components components(edges, std::move(held), progress);
  std::unordered_set<std::uint32_t> found;
  std::vector<Root> roots;
  for (const auto& [block, ignores_self] : finalizers) {
    components.explore(block);
    const std::uint32_t component = components.component_of(block);
    const bool is_cycle = components.has_other_blocks(block) ||
                          (!ignores_self && std::ranges::count(edges.of(block), block) != 0);
    if (component == 0 || !is_cycle || !found.insert(component).second) continue;
    roots.push_back({.kind = RootKind::kFinalizer,
                     .exact = true,
                     .block = block,
                     .value = heap.extent(block).begin,
                     .detail = kFinalizationCycle});
  }
  return roots;
}

}  // namespace inspector
