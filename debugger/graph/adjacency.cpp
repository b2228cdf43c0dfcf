#include "debugger/graph/adjacency.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "debugger/support/parallel.h"

namespace inspector {
namespace {

constexpr std::size_t kBlocksInBatch = 1 << 14;
constexpr std::size_t kBatchesInRound = 32;

// Transposing sorts edges by target in two steps, so that neither jumps all over memory: first into
// buckets of neighbouring targets, then within each bucket, which fits in the second-level cache.
constexpr unsigned kBucketBits = 15;
constexpr std::size_t kBucketBlocks = std::size_t{1} << kBucketBits;

std::size_t divide_up(std::size_t count, std::size_t unit) { return (count + unit - 1) / unit; }

// A reader's mistake must end in a message, not in a wild index.
void check_batch(std::span<const std::uint32_t> counts, const FlatArray<BlockId>& targets,
                 BlockId block_count) {
  std::uint64_t total = 0;
  for (const std::uint32_t count : counts) total += count;
  BlockId highest = 0;
  for (const BlockId target : targets) highest = std::max(highest, target);
  if (total != targets.size() || highest >= block_count) {
    throw Error("the heap is damaged: it has references to blocks that do not exist");
  }
}

class Transposer {
 public:
  Transposer(const Adjacency& edges, unsigned thread_count, Progress& progress)
      : edges_(edges),
        progress_(progress),
        threads_(thread_count),
        blocks_(edges.block_count()),
        buckets_(divide_up(blocks_, kBucketBlocks)),
        slices_(std::min<std::size_t>(buckets_, 64)),
        cursors_(slices_ * buckets_),
        bucket_starts_(buckets_ + 1),
        low_bits_(edges.neighbours.size()) {
    result_.starts.resize(blocks_ + 1);
    result_.neighbours.resize(edges.neighbours.size());
  }

  Adjacency run() {
    for_each_piece(slices_, threads_, progress_, "counting referrers",
                   [this](std::size_t slice) { count(slice); });
    place_buckets();
    for_each_piece(slices_, threads_, progress_, "gathering referrers",
                   [this](std::size_t slice) { scatter(slice); });
    for_each_piece(slices_, threads_, progress_, "sorting referrers", [this](std::size_t slice) {
      FlatArray<BlockId> scratch;
      const std::size_t end = (slice + 1) * buckets_ / slices_;
      for (std::size_t bucket = slice * buckets_ / slices_; bucket < end; ++bucket) {
        sort(bucket, scratch);
      }
    });
    result_.starts[blocks_] = static_cast<EdgeIndex>(edges_.neighbours.size());
    return std::move(result_);
  }

 private:
  // A slice is a run of source blocks, with a cursor of its own in every bucket.
  BlockId slice_start(std::size_t slice) const {
    return static_cast<BlockId>(slice * blocks_ / slices_);
  }

  void count(std::size_t slice) {
    EdgeIndex* counts = &cursors_[slice * buckets_];
    const BlockId* end = edges_.neighbours.data() + edges_.starts[slice_start(slice + 1)];
    for (const BlockId* to = edges_.neighbours.data() + edges_.starts[slice_start(slice)];
         to != end; ++to) {
      ++counts[*to >> kBucketBits];
    }
  }

  void place_buckets() {
    EdgeIndex next = 0;
    for (std::size_t bucket = 0; bucket < buckets_; ++bucket) {
      for (std::size_t slice = 0; slice < slices_; ++slice) {
        next += std::exchange(cursors_[slice * buckets_ + bucket], next);
      }
      bucket_starts_[bucket + 1] = next;
    }
  }

  void scatter(std::size_t slice) {
    EdgeIndex* cursors = &cursors_[slice * buckets_];
    BlockId* sources = result_.neighbours.data();
    std::uint16_t* low_bits = low_bits_.data();
    const BlockId end = slice_start(slice + 1);
    for (BlockId from = slice_start(slice); from < end; ++from) {
      for (const BlockId to : edges_.of(from)) {
        const EdgeIndex place = cursors[to >> kBucketBits]++;
        // The buckets are too many for the hardware to prefetch each of them by itself.
        __builtin_prefetch(sources + place + 16, 1);
        __builtin_prefetch(low_bits + place + 32, 1);
        sources[place] = from;
        low_bits[place] = static_cast<std::uint16_t>(to % kBucketBlocks);
      }
    }
  }

  void sort(std::size_t bucket, FlatArray<BlockId>& scratch) {
    const EdgeIndex begin = bucket_starts_[bucket];
    const EdgeIndex count = bucket_starts_[bucket + 1] - begin;
    const std::size_t rows = std::min(kBucketBlocks, blocks_ - bucket * kBucketBlocks);
    EdgeIndex* starts = &result_.starts[bucket * kBucketBlocks];
    BlockId* sources = result_.neighbours.data();
    const std::uint16_t* low_bits = low_bits_.data() + begin;

    for (EdgeIndex i = 0; i < count; ++i) ++starts[low_bits[i]];
    EdgeIndex end = begin;
    for (std::size_t row = 0; row < rows; ++row) starts[row] = end += starts[row];
    // Filling each row from its end leaves `starts` at the rows' beginnings.
    scratch.clear();
    scratch.append({sources + begin, count});
    for (EdgeIndex i = count; i-- > 0;) sources[--starts[low_bits[i]]] = scratch[i];
  }

  const Adjacency& edges_;
  Progress& progress_;
  const unsigned threads_;
  const std::size_t blocks_;
  const std::size_t buckets_;
  const std::size_t slices_;
  FlatArray<EdgeIndex> cursors_;
  FlatArray<EdgeIndex> bucket_starts_;
  FlatArray<std::uint16_t> low_bits_;  // The low bits of each edge's target block.
  Adjacency result_;
};

// Shows one round's progress as part of the whole scan's.
class RoundProgress : public Progress {
 public:
  RoundProgress(Progress& whole, double done) : whole_(whole), done_(done) {}

 private:
  void show(std::string_view phase, double /*fraction*/) override { whole_.step(phase, done_); }

  Progress& whole_;
  double done_;
};

}  // namespace

// Threads scan a round of batches into small buffers that are then appended in order. So the edges
// are never in memory twice.
Adjacency scan_references(const Heap& heap, Progress& progress) {
  const std::size_t blocks = heap.block_count();
  const unsigned threads = useful_thread_count(heap);
  Adjacency edges;
  edges.starts.resize(blocks + 1);
  FlatArray<BlockId> buffers[kBatchesInRound];

  for (std::size_t round = 0; round < blocks; round += kBatchesInRound * kBlocksInBatch) {
    const std::size_t round_blocks = std::min(kBatchesInRound * kBlocksInBatch, blocks - round);
    const std::size_t batches = divide_up(round_blocks, kBlocksInBatch);
    const auto counts_of = [&](std::size_t batch) {
      const std::size_t first = round + batch * kBlocksInBatch;
      return std::span(&edges.starts[first], std::min(kBlocksInBatch, blocks - first));
    };
    RoundProgress round_progress(progress, double(round) / double(blocks));
    for_each_piece(batches, threads, round_progress, "reading references", [&](std::size_t batch) {
      // The headers of neighbouring buffers share a cache line, so each is moved out while it
      // grows.
      FlatArray<BlockId> targets = std::move(buffers[batch]);
      targets.clear();
      heap.scan(static_cast<BlockId>(round + batch * kBlocksInBatch), counts_of(batch), targets);
      check_batch(counts_of(batch), targets, static_cast<BlockId>(blocks));
      buffers[batch] = std::move(targets);
    });

    std::size_t offsets[kBatchesInRound + 1] = {edges.neighbours.size()};
    for (std::size_t batch = 0; batch < batches; ++batch) {
      offsets[batch + 1] = offsets[batch] + buffers[batch].size();
    }
    if (offsets[batches] > kMaxEdges) {
      throw Error(fmt::format("the heap has more than {} references, the most that can be indexed",
                              kMaxEdges));
    }
    edges.neighbours.resize(offsets[batches]);
    for_each_piece(batches, threads, round_progress, "reading references", [&](std::size_t batch) {
      auto next = static_cast<EdgeIndex>(offsets[batch]);
      std::copy(buffers[batch].begin(), buffers[batch].end(), edges.neighbours.data() + next);
      for (EdgeIndex& count : counts_of(batch)) next += std::exchange(count, next);
    });
  }
  edges.starts[blocks] = static_cast<EdgeIndex>(edges.neighbours.size());
  return edges;
}

Adjacency transpose(const Adjacency& edges, unsigned thread_count, Progress& progress) {
  return Transposer(edges, thread_count, progress).run();
}

}  // namespace inspector
