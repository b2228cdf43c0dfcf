#include "debugger/heap/free_malloc_chunks.h"

#include <algorithm>
#include <optional>

#include "debugger/heap/memory_cache.h"

namespace inspector {
namespace {

// A chunk starts with two words: the end of the chunk before, and its own size with three flags.
constexpr std::uint64_t kHeaderBytes = 16;
constexpr std::uint64_t kSmallestChunkBytes = 32;
constexpr std::uint64_t kPreviousInUse = 1;
constexpr std::uint64_t kMapped = 2;
// A thread's cache is a chunk with a two-byte number for each of its lists, and then their heads.
// The first 64 lists each have chunks of one size. glibc 2.42 added 12 for larger chunks, and
// turned the numbers from counts of chunks into counts of free places.
constexpr std::uint64_t kListsOfOneSize = 64;
constexpr std::uint64_t kListCounts[] = {kListsOfOneSize, kListsOfOneSize + 12};
constexpr std::uint64_t kMostChunksInList = 65535;
// In a thread's arena the arena's own state comes before the first chunk.
constexpr std::uint64_t kMostBytesBeforeFirstChunk = 4096;
constexpr std::uint64_t kMostStepsByAccident = 16;

// From a chunk's first usable byte to its last.
AddressRange contents(Address chunk, std::uint64_t size) {
  return {chunk + kHeaderBytes, chunk + size + kWordBytes};
}

std::uint64_t size_of(MemoryCache& memory, Address chunk) {
  return memory.word(chunk + kWordBytes).value_or(0) & ~std::uint64_t{7};
}

bool is_chunk_size(std::uint64_t size) {
  return size >= kSmallestChunkBytes && size % kHeaderBytes == 0;
}

// The size of the chunk that malloc gives for such a cache.
constexpr std::uint64_t cache_chunk_bytes(std::uint64_t lists) {
  return (lists * (2 + kWordBytes) + kWordBytes + kHeaderBytes - 1) / kHeaderBytes * kHeaderBytes;
}

// Adds the chunks in a thread's cache. They are free, although the chunk after each still flags it
// as in use. Adds nothing if `cache` turns out to be an ordinary chunk of the same size.
void add_cached(MemoryCache& memory, Address cache, std::uint64_t lists,
                std::vector<AddressRange>& freed) {
  const Address counts = cache + kHeaderBytes;
  const Address heads = counts + lists * 2;
  std::vector<AddressRange> cached;
  std::optional<std::uint64_t> key;  // The second word of every cached chunk: a random number.
  for (std::uint64_t list = 0; list < lists; ++list) {
    std::uint64_t length = 0;
    for (Address entry = memory.word(heads + list * kWordBytes).value_or(0); entry != 0;) {
      const std::uint64_t size = size_of(memory, entry - kHeaderBytes);
      const std::uint64_t usual =
          kSmallestChunkBytes + std::min(list, kListsOfOneSize) * kHeaderBytes;
      if (!key) key = memory.word(entry + kWordBytes);
      if (!is_chunk_size(size) || (list < kListsOfOneSize ? size != usual : size < usual) ||
          memory.word(entry + kWordBytes) != key || ++length > kMostChunksInList) {
        return;
      }
      cached.push_back(contents(entry - kHeaderBytes, size));
      entry = memory.word(entry).value_or(0) ^ entry >> 12;  // Links are stored masked.
    }
    if (lists == kListsOfOneSize && memory.value<std::uint16_t>(counts + list * 2) != length)
      return;
  }
  freed.insert(freed.end(), cached.begin(), cached.end());
}

struct ChunkWalk {
  std::uint64_t steps = 0;
  bool adds_up = false;  // The chunks end exactly where the heap does.
  std::vector<AddressRange> freed;
};

ChunkWalk walk_chunks(MemoryCache& memory, Address chunk, AddressRange heap, Progress& progress) {
  ChunkWalk walk;
  std::vector<AddressRange>& freed = walk.freed;
  while (true) {
    if (++walk.steps % 65536 == 0) {
      progress.step("reading malloc's chunks", double(chunk - heap.begin) / double(heap.size()));
    }
    const std::uint64_t size = size_of(memory, chunk);
    if (!is_chunk_size(size) || size > heap.end - chunk) return walk;
    if (chunk + size == heap.end) {
      // The last chunk is malloc's unused room. A single word may equal the size of the range by
      // chance, so a heap must have at least two chunks.
      walk.adds_up = walk.steps > 1;
      freed.push_back({chunk + kHeaderBytes, heap.end});
      return walk;
    }
    if ((memory.word(chunk + size + kWordBytes).value_or(0) & kPreviousInUse) == 0) {
      freed.push_back(contents(chunk, size));
    } else {
      for (const std::uint64_t lists : kListCounts) {
        if (size == cache_chunk_bytes(lists)) add_cached(memory, chunk, lists, freed);
      }
    }
    chunk += size;
  }
}

}  // namespace

std::vector<AddressRange> free_malloc_chunks(const Target& target, AddressRange range,
                                             Progress& progress) {
  MemoryCache memory(target);
  const Address last = std::min(range.end, range.begin + kMostBytesBeforeFirstChunk);
  for (Address first = range.begin; first < last; first += kHeaderBytes) {
    // The first chunk has no predecessor, and malloc always sets its "previous is in use" flag.
    const std::uint64_t flags = memory.word(first + kWordBytes).value_or(0);
    if ((flags & (kPreviousInUse | kMapped)) != kPreviousInUse) continue;
    ChunkWalk walk = walk_chunks(memory, first, range, progress);
    if (walk.adds_up) {
      std::sort(walk.freed.begin(), walk.freed.end(),
                [](const AddressRange& a, const AddressRange& b) { return a.begin < b.begin; });
      return std::move(walk.freed);
    }
    // This many plausible sizes in a row are no accident. We have found the real chunks and they
    // are damaged, so there is no point in trying another start.
    if (walk.steps > kMostStepsByAccident) break;
  }
  return {};
}

}  // namespace inspector
