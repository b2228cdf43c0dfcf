// How glibc 2.35 to 2.43 lay out malloc's structures in a 64-bit program. The names of the fields
// are glibc's, so that they can be looked up in its malloc.c and arena.c.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "debugger/support/address.h"

namespace inspector::glibc {

// A chunk starts with two words, and the program's pointer is to what follows them. The first word
// belongs to the chunk before, as long as that is in use.
struct ChunkHeader {
  std::uint64_t prev_size;
  std::uint64_t size_and_flags;

  std::uint64_t size() const { return size_and_flags & ~std::uint64_t{7}; }
  std::uint64_t flags() const { return size_and_flags & 7; }
};
inline constexpr std::uint64_t kHeaderBytes = sizeof(ChunkHeader);
inline constexpr std::uint64_t kSmallestChunkBytes = 32;
inline constexpr std::uint64_t kPreviousInUse = 1;
inline constexpr std::uint64_t kIsMapped = 2;
inline constexpr std::uint64_t kInThreadArena = 4;

// The lists of fast bins and thread caches mask each link with the address at which it is stored.
constexpr Address unmask_link(Address slot, std::uint64_t stored) { return stored ^ slot >> 12; }
// Those lists each hold chunks of one size.
constexpr std::uint64_t chunk_bytes_of_list(std::uint64_t list) {
  return kSmallestChunkBytes + list * kHeaderBytes;
}

// An arena (malloc_state) starts with these two, then has its fast bins, if any, and then the rest.
struct ArenaHead {
  std::uint32_t mutex;
  std::uint32_t flags;
};
inline constexpr std::uint32_t kNotContiguous = 2;
inline constexpr std::uint64_t kFastBinsOffset = 16;
inline constexpr std::uint64_t kFastBinCount = 10;

// A bin is a ring of free chunks, in which it poses as a chunk whose header lies before it.
struct Bin {
  Address fd;
  Address bk;
};

struct ArenaBody {
  Address top;
  Address last_remainder;
  std::array<Bin, 127> bins;  // The last is never used.
  std::array<std::uint32_t, 4> binmap;
  Address next;
  Address next_free;
  std::uint64_t attached_threads;
  std::uint64_t system_mem;
  std::uint64_t max_system_mem;
};

struct ArenaLayout {
  std::uint64_t body_offset;
  bool has_fast_bins;
};
// glibc 2.43 did away with fast bins.
inline constexpr std::array<ArenaLayout, 2> kArenaLayouts{{
    {kFastBinsOffset + kFastBinCount * kWordBytes, true},
    {sizeof(ArenaHead), false},
}};

// Every arena but the main one lives in a chain of aligned heaps. The arena itself follows the
// header of its first heap.
struct HeapInfo {
  Address ar_ptr;
  Address prev;
  std::uint64_t size;
  std::uint64_t mprotect_size;
  std::uint64_t pagesize;
  std::uint64_t pad;
};
inline constexpr std::uint64_t kHeapAlignment = 64 << 20;
// Before glibc 2.43, a program that asks for huge pages gets heaps of this many pages.
inline constexpr std::uint64_t kHugePagesInHeap = 4;

// The part of malloc_par that all releases share.
struct Parameters {
  std::uint64_t hp_pagesize;
  std::int32_t hp_flags;
  std::int32_t n_mmaps;
  std::int32_t n_mmaps_max;
  std::int32_t max_n_mmaps;
  std::uint64_t no_dyn_threshold;  // An int, and padding.
  std::uint64_t mmapped_mem;
  std::uint64_t max_mmapped_mem;
  Address sbrk_base;
  std::uint64_t tcache_bins;
  std::uint64_t tcache_max_bytes;
  std::uint64_t tcache_count;
};

// A thread's cache is a chunk with a two-byte number for each of its lists, and then their heads.
// glibc 2.42 added 12 lists for larger chunks, and turned the numbers from counts of chunks into
// counts of free places.
inline constexpr std::uint64_t kSmallCacheLists = 64;
inline constexpr std::array<std::uint64_t, 2> kCacheListCounts{kSmallCacheLists,
                                                               kSmallCacheLists + 12};

// Whether malloc may have given a chunk of this size for a cache. It does not split off a rest that
// is too small to be a chunk.
constexpr bool fits_cache(std::uint64_t chunk_bytes, std::uint64_t lists) {
  return chunk_bytes - (lists * (2 + kWordBytes) + kWordBytes) < kSmallestChunkBytes;
}

// Ends the reading of malloc's structures. Its text becomes MallocHeap::shortfall.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  static Unreadable damaged(const std::string& what, Address address) {
    return Unreadable("malloc's " + what + " at " + hex(address) +
                      " is damaged, or was being changed when the program stopped");
  }
  static Unreadable missing(Address address) {
    return Unreadable("malloc's memory at " + hex(address) + " cannot be read");
  }
};

}  // namespace inspector::glibc
