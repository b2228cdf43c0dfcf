#include "debugger/heap/malloc/fast_bins.h"

#include <algorithm>

namespace inspector::glibc {
namespace {

constexpr ChunkId kEndOfList = kNoChunk - 1;

}  // namespace

// A list may lead through millions of chunks in random order, and each step that waits for the one
// before costs a cache miss. So all that can be done in address order is, and the steps themselves
// touch only one small array.
void strike_off_fast_bins(Address arena, const FastBins& bins, FlatArray<FastLink>& links,
                          ChunkList& list, Progress& progress) {
  if (bins == FastBins{}) return;
  const auto by_address = [](const FastLink& a, const FastLink& b) { return a.chunk < b.chunk; };
  if (!std::is_sorted(links.begin(), links.end(), by_address)) {
    std::sort(links.begin(), links.end(), by_address);
  }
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

}  // namespace inspector::glibc
