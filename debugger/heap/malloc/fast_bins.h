// Follows an arena's fast bins: lists of small freed chunks that their neighbours still show as
// used.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "debugger/heap/malloc/chunk_list.h"
#include "debugger/support/progress.h"

namespace inspector::glibc {

using FastBins = std::array<Address, kFastBinCount>;

// A small chunk that looks used, and whose first word could be the link of a fast bin.
struct FastLink {
  Address chunk = 0;
  Address next = 0;
  ChunkList::Index index = 0;
};

// `links` are all those of the arena, and may be reordered. Throws Unreadable.
void strike_off_fast_bins(Address arena, const FastBins& bins, FlatArray<FastLink>& links,
                          ChunkList& list, Progress& progress);

// The last chunks of the lists that start at any of `starts`, or of all lists if those are unknown.
// Malloc does not clear a link when it hands out a chunk, so some of these may be the program's.
std::vector<ChunkList::Index> find_list_ends(FlatArray<FastLink>& links,
                                             const std::optional<std::vector<Address>>& starts);

}  // namespace inspector::glibc
