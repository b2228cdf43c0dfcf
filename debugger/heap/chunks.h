// The pieces of the program's malloc memory that are in use, numbered densely from 0.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "debugger/support/address.h"
#include "debugger/support/flat_array.h"

namespace inspector {

using ChunkId = std::uint32_t;
inline constexpr ChunkId kNoChunk = ~ChunkId{0};

// First come the chunks that malloc's own structures describe, in address order. After them come
// the objects that only a typed pointer tells of: those of another allocator, or of a pool that the
// program has carved out of a chunk.
class Chunks {
 public:
  // Each must lie after the one before, and all must come before the first object.
  void add_malloc_chunk(AddressRange usable);
  // Returns kNoChunk, and adds nothing, if it overlaps another object.
  ChunkId add_object(AddressRange extent);

  ChunkId count() const { return static_cast<ChunkId>(extents_.size()); }
  ChunkId malloc_chunk_count() const { return count() - static_cast<ChunkId>(objects_.size()); }
  AddressRange extent(ChunkId id) const { return extents_[id]; }

  // What covers an address, or kNoChunk. An object goes before the chunk that it is part of.
  ChunkId find(Address address) const;
  ChunkId find_malloc_chunk(Address address) const;
  // The same as find(), and faster if the address lies just beside the chunk `neighbour`.
  ChunkId find_beside(ChunkId neighbour, Address address) const;

  // A search misses the cache twice. Whoever has many addresses to find overlaps those misses by
  // calling the first of these for all of them, and then the second, which returns a chunk that is
  // near the address, or kNoChunk.
  void prefetch_index(Address address) const { __builtin_prefetch(index_entry(address)); }
  ChunkId prefetch_near(Address address) const;
  void prefetch_extent(ChunkId id) const { __builtin_prefetch(&extents_[id]); }

 private:
  // Chunks that lie close together. Most addresses are in none, and are turned away here.
  struct Stretch {
    AddressRange range;
    std::size_t first_page = 0;  // An index into first_in_page_.
  };

  // The entry of first_in_page_, or null if the address is in no stretch.
  const ChunkId* index_entry(Address address) const;

  FlatArray<AddressRange> extents_;
  std::vector<Stretch> stretches_;
  FlatArray<ChunkId> first_in_page_;  // Where to start a search for an address in that page.
  std::map<Address, ChunkId> objects_;
};

}  // namespace inspector
