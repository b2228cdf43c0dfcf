#include "debugger/graph/read_references.h"

#include <utility>

#include "debugger/support/parallel.h"

namespace inspector {
namespace {

// One thread fills a batch while another reads the one before, so each has its own cache lines.
struct alignas(64) Batch {
  std::span<const BlockId> blocks;
  FlatArray<Reference> references;

  // Takes some blocks from the front of `rest`. Their bytes bound the memory that this takes, and
  // the time until the user can interrupt. A debugger may be slow to give each block.
  void fill(const Heap& heap, std::span<const BlockId>& rest) {
    constexpr std::uint64_t kMostBytes = 1 << 20;
    const std::size_t most_blocks = heap.scans_in_parallel() ? 1 << 14 : 1 << 8;
    std::size_t count = 0;
    for (std::uint64_t bytes = 0;
         count < rest.size() && count < most_blocks && bytes < kMostBytes;) {
      bytes += heap.extent(rest[count++]).size();
    }
    blocks = rest.first(count);
    rest = rest.subspan(count);
    references.clear();
    heap.append_references(blocks, references);
  }
};

}  // namespace

void read_references(const Heap& heap, std::span<const BlockId> blocks, Progress& progress,
                     std::string_view phase, const ReferenceVisitor& visit) {
  const unsigned threads = useful_thread_count(heap);
  std::span<const BlockId> rest = blocks;
  Batch present;
  Batch next;
  for (present.fill(heap, rest); !present.blocks.empty(); std::swap(present, next)) {
    const double done = double(present.blocks.data() - blocks.data()) / double(blocks.size());
    progress.step(phase, done);
    const auto read_next = [&](Progress& aside) {
      aside.step(phase, done);
      next.fill(heap, rest);
    };
    run_side_by_side(rest.empty() ? 1 : threads, progress, read_next,
                     [&] { visit(present.blocks, present.references); });
  }
}

}  // namespace inspector
