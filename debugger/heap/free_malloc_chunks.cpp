#include "debugger/heap/free_malloc_chunks.h"

#include <algorithm>

#include "debugger/heap/memory_cache.h"

namespace inspector {
namespace {

// A chunk starts with two words: the end of the chunk before, and its own size with three flags.
constexpr std::uint64_t kHeaderBytes = 16;
constexpr std::uint64_t kSmallestChunkBytes = 32;
constexpr std::uint64_t kPreviousInUse = 1;
// A thread's cache is a chunk of 64 two-byte counts and 64 list heads. Its first use of an arena
// allocates it, so a heap's first chunk is one.
constexpr std::uint64_t kCacheLists = 64;
constexpr std::uint64_t kCacheChunkBytes = kHeaderBytes + kCacheLists * 10;
// In a thread's arena the arena's own state comes before the first chunk.
constexpr std::uint64_t kMostBytesBeforeFirstChunk = 4096;

// From a chunk's first usable byte to its last.
AddressRange contents(Address chunk, std::uint64_t size) {
  return {chunk + kHeaderBytes, chunk + size + kWordBytes};
}

// Cached chunks are free, though their neighbours call them used.
void add_cached(MemoryCache& memory, Address cache, std::vector<AddressRange>& freed) {
  const Address counts = cache + kHeaderBytes;
  const Address heads = counts + kCacheLists * 2;
  std::vector<AddressRange> cached;
  for (std::uint64_t list = 0; list < kCacheLists; ++list) {
    const std::uint64_t size = kSmallestChunkBytes + list * kHeaderBytes;
    Address entry = memory.word(heads + list * kWordBytes).value_or(0);
    for (auto left = memory.value<std::uint16_t>(counts + list * 2).value_or(0); left > 0; --left) {
      if ((memory.word(entry - kWordBytes).value_or(0) & ~std::uint64_t{7}) != size) return;
      cached.push_back(contents(entry - kHeaderBytes, size));
      entry = memory.word(entry).value_or(0) ^ entry >> 12;  // Links are stored masked.
    }
    if (entry != 0) return;  // Not a cache after all, only a chunk of its size.
  }
  freed.insert(freed.end(), cached.begin(), cached.end());
}

}  // namespace

std::vector<AddressRange> free_malloc_chunks(const Target& target, AddressRange range,
                                             Progress& progress) {
  MemoryCache memory(target);
  const auto size_word = [&](Address chunk) { return memory.word(chunk + kWordBytes).value_or(0); };
  const auto size_of = [&](Address chunk) { return size_word(chunk) & ~std::uint64_t{7}; };
  Address chunk = range.begin;
  while (size_of(chunk) != kCacheChunkBytes) {
    chunk += kHeaderBytes;
    if (chunk > range.begin + kMostBytesBeforeFirstChunk) return {};
  }

  std::vector<AddressRange> freed;
  for (std::uint64_t steps = 0;; ++steps) {
    if (steps % 65536 == 0) {
      progress.step("reading malloc's chunks", double(chunk - range.begin) / double(range.size()));
    }
    const std::uint64_t size = size_of(chunk);
    if (size < kSmallestChunkBytes || size % kHeaderBytes != 0 || size > range.end - chunk)
      return {};
    if (chunk + size == range.end) {
      freed.push_back({chunk + kHeaderBytes, range.end});  // The last chunk is the spare room.
      break;
    }
    if ((size_word(chunk + size) & kPreviousInUse) == 0) {
      freed.push_back(contents(chunk, size));
    } else if (size == kCacheChunkBytes) {
      add_cached(memory, chunk, freed);
    }
    chunk += size;
  }
  std::sort(freed.begin(), freed.end(),
            [](const AddressRange& a, const AddressRange& b) { return a.begin < b.begin; });
  return freed;
}

}  // namespace inspector
