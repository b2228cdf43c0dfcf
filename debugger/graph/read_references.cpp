#include "debugger/graph/read_references.h"

#include <algorithm>
#include <utility>

#include "debugger/graph/parallel.h"

namespace inspector {

void read_references(const Heap& heap, std::span<const BlockId> blocks, Progress& progress,
                     std::string_view phase, const ReferenceVisitor& visit) {
  constexpr std::size_t kBlocksInBatch = 1 << 14;
  const auto batch_at = [&](std::size_t first) {
    const std::span<const BlockId> rest = blocks.subspan(std::min(first, blocks.size()));
    return rest.first(std::min(kBlocksInBatch, rest.size()));
  };
  const unsigned threads = useful_thread_count(heap);
  FlatArray<Reference> present;
  heap.append_references(batch_at(0), present);
  // The other thread writes this array's size all the time, so it gets a cache line of its own.
  struct alignas(64) {
    FlatArray<Reference> references;
  } next;
  for (std::size_t first = 0; first < blocks.size(); first += kBlocksInBatch) {
    const double done = double(first) / double(blocks.size());
    progress.step(phase, done);
    const std::span<const BlockId> coming = batch_at(first + kBlocksInBatch);
    const auto read_coming = [&](Progress& aside) {
      aside.step(phase, done);
      next.references.clear();
      heap.append_references(coming, next.references);
    };
    run_side_by_side(coming.empty() ? 1 : threads, progress, read_coming,
                     [&] { visit(batch_at(first), present); });
    std::swap(present, next.references);
  }
}

}  // namespace inspector
