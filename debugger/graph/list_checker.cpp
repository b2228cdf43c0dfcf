#include "debugger/graph/list_checker.h"

#include <algorithm>

namespace inspector {

bool ListChecker::is_list(std::span<const BlockId> run, const Reference& first,
                          Progress& progress) {
  constexpr std::size_t kHopsInBatch = 2048;
  if (first.kind == ReferenceKind::kAssociation) return false;
  const AddressRange next = heap_.extent(first.to);
  const ListLink link{first.offset, first.value - next.begin, next.size()};
  if (std::exchange(known_link_, link) != link) known_.clear();
  const auto unknown = static_cast<std::size_t>(
      run.rend() - std::mismatch(run.rbegin(), run.rend(), known_.begin(), known_.end()).first);
  const std::size_t hops = std::min(unknown, run.size() - 1);
  for (std::size_t done = 0; done < hops; done += kHopsInBatch) {
    progress.step("following the path", double(done) / double(hops));
    const std::size_t count = std::min(kHopsInBatch, hops - done);
    if (!heap_.is_list(run.subspan(done, count + 1), link)) return false;
  }
  if (unknown != 0) {
    known_.resize(run.size());
    std::reverse_copy(run.begin(), run.end(), known_.begin());
  }
  return true;
}

}  // namespace inspector
