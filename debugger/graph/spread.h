// The plainest search: everything that some blocks lead to.
#pragma once

#include <cstddef>

#include "debugger/graph/adjacency.h"
#include "debugger/graph/block_set.h"

namespace inspector {

// Appends to `queue` all that its blocks from `next` on lead to, and that is not yet `seen`. Calls
// visit(from, to) for each new block.
template <typename Visit>
void spread(const Adjacency& edges, FlatArray<BlockId>& queue, std::size_t next, BlockSet& seen,
            Progress& progress, Visit visit) {
  for (; next < queue.size(); ++next) {
    if (next % 16384 == 0) progress.step("searching", double(next) / edges.block_count());
    const BlockId from = queue[next];
    for (const BlockId to : edges.of(from)) {
      if (!seen.insert(to)) continue;
      queue.push_back(to);
      visit(from, to);
    }
  }
}

inline void spread(const Adjacency& edges, FlatArray<BlockId>& queue, std::size_t next,
                   BlockSet& seen, Progress& progress) {
  spread(edges, queue, next, seen, progress, [](BlockId, BlockId) {});
}

}  // namespace inspector
