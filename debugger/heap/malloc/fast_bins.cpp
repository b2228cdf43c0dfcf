#include "debugger/heap/malloc/fast_bins.h"

#include <algorithm>

namespace inspector::glibc {
namespace {

constexpr ChunkId kEndOfList = kNoChunk - 1;

void sort_links(FlatArray<FastLink>& links) {
  const auto by_address = [](const FastLink& a, const FastLink& b) { return a.chunk < b.chunk; };
  if (!std::is_sorted(links.begin(), links.end(), by_address)) {
    std::sort(links.begin(), links.end(), by_address);
  }
}

}  // namespace

// A list may lead through millions of chunks in random order, and each step that waits for the one
// before costs a cache miss. So all that can be done in address order is, and the steps themselves
// touch only one small array.
void strike_off_fast_bins(Address arena, const FastBins& bins, FlatArray<FastLink>& links,
                          ChunkList& list, Progress& progress) {
  if (bins == FastBins{}) return;
  sort_links(links);
  Chunks places;
  for (const FastLink& link : links) places.add_malloc_chunk({link.chunk, link.chunk + 1});
  const auto id_of = [&](Address chunk) {
    return chunk == 0 ? kEndOfList : places.find_malloc_chunk(chunk);
  };
  std::size_t work = 0;
  const auto report = [&] {
    if (++work % 65536 != 0) return;
    progress.step("reading malloc's fast bins", double(work) / double(2 * links.size()));
  };
  const auto damaged = [&](std::size_t bin) {
    return Unreadable::damaged("fast bin", arena + kFastBinsOffset + bin * kWordBytes);
  };

  FlatArray<ChunkId> successors(links.size());
  for (std::size_t id = 0; id < links.size(); ++id) {
    report();
    successors[id] = id_of(links[id].next);
  }
  FlatArray<std::uint8_t> bins_from_one(links.size());  // 0 for a chunk that is in none.
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    for (ChunkId id = id_of(bins[bin]); id != kEndOfList; id = successors[id]) {
      report();
      if (id == kNoChunk || bins_from_one[id] != 0) throw damaged(bin);
      bins_from_one[id] = static_cast<std::uint8_t>(bin + 1);
    }
  }
  for (std::size_t id = 0; id < links.size(); ++id) {
    if (bins_from_one[id] == 0) continue;
    const std::size_t bin = bins_from_one[id] - 1U;
    if (list.size(links[id].index) != chunk_bytes_of_list(bin)) throw damaged(bin);
    list.strike_off(links[id].index);
  }
}

std::vector<ChunkList::Index> find_list_ends(FlatArray<FastLink>& links,
                                             const std::optional<std::vector<Address>>& starts) {
  constexpr int kMostSteps = 64;  // A list this long is no accident, wherever it ends.
  std::vector<ChunkList::Index> ends;
  if (!starts) {
    for (const FastLink& link : links) {
      if (link.next == 0) ends.push_back(link.index);
    }
    return ends;
  }
  sort_links(links);
  for (Address chunk : *starts) {
    for (int steps = 1;; ++steps) {
      const FastLink* link = std::partition_point(
          links.begin(), links.end(), [&](const FastLink& one) { return one.chunk < chunk; });
      if (link == links.end() || link->chunk != chunk) break;
      chunk = link->next;
      if (chunk != 0 && steps < kMostSteps) continue;
      // A single chunk is merely the one that is changing hands.
      if (steps > 1) ends.push_back(link->index);
      break;
    }
  }
  return ends;
}

}  // namespace inspector::glibc
