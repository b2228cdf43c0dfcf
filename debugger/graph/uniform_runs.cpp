#include "debugger/graph/uniform_runs.h"

#include <algorithm>
#include <tuple>

namespace inspector {

bool UniformRuns::is_uniform(std::span<const BlockId> run, Progress& progress) {
  constexpr std::size_t kHopsInBatch = 2048;
  const auto shape_of = [&](const Reference& link) {
    const AddressRange next = graph_.heap().extent(link.to);
    return std::tuple(link.kind, link.offset, link.value - next.begin, next.size());
  };
  const auto model = shape_of(graph_.links_along(run.last(2)).front());
  const auto unknown = static_cast<std::size_t>(
      run.rend() - std::mismatch(run.rbegin(), run.rend(), known_.begin(), known_.end()).first);
  const std::size_t hops = std::min(unknown, run.size() - 1);
  for (std::size_t first = 0; first < hops; first += kHopsInBatch) {
    progress.step("following the path", double(first) / double(hops));
    const std::size_t count = std::min(kHopsInBatch, hops - first);
    for (const Reference& link : graph_.links_along(run.subspan(first, count + 1))) {
      if (shape_of(link) != model) return false;
    }
  }
  if (unknown != 0) {
    known_.resize(run.size());
    std::reverse_copy(run.begin(), run.end(), known_.begin());
  }
  return true;
}

}  // namespace inspector
