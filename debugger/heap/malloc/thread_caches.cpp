#include "debugger/heap/malloc/thread_caches.h"

#include <algorithm>
#include <cstdlib>

#include "debugger/heap/memory_cache.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector::glibc {
namespace {

constexpr std::size_t kMostLists = kCacheListCounts.back();
constexpr std::uint64_t kLargestUnlikelyKey = 1 << 24;

struct Cache {
  std::size_t list_count = 0;
  std::array<std::int64_t, kMostLists> lengths{};  // As its numbers give them.
  std::array<Address, kMostLists> heads{};
};

class CacheReader {
 public:
  CacheReader(const Target& target, const Parameters& parameters,
              const std::vector<LibraryData>& data, ChunkList& list)
      : memory_(target, kTargetPageBytes),
        most_in_list_(static_cast<std::int64_t>(parameters.tcache_count)),
        data_(data),
        list_(list) {}

  // Nothing if its numbers rule out a cache with this many lists.
  std::optional<Cache> read(ChunkList::Index index, std::size_t list_count) {
    const Address start = list_.address(index) + kHeaderBytes;
    std::array<std::uint16_t, kMostLists> numbers{};
    Cache cache{list_count};
    if (!memory_.read(start, std::as_writable_bytes(std::span(numbers).first(list_count))) ||
        !memory_.read(start + list_count * sizeof(numbers[0]),
                      std::as_writable_bytes(std::span(cache.heads).first(list_count)))) {
      return std::nullopt;
    }
    for (std::size_t i = 0; i < list_count; ++i) {
      if (numbers[i] > most_in_list_) return std::nullopt;
      cache.lengths[i] = list_count == kSmallCacheLists ? numbers[i] : most_in_list_ - numbers[i];
    }
    return cache;
  }

  // Whether its contents alone show that it is a cache. An empty cache from before glibc 2.42 is
  // all zeros, and so passes for a chunk of the program's.
  bool is_evident(const Cache& cache) {
    bool is_empty = true;
    for (std::size_t i = 0; i < cache.list_count; ++i) {
      is_empty = is_empty && cache.lengths[i] == 0 && cache.heads[i] == 0;
      if (cache.lengths[i] == 0 || !find_entry(cache.heads[i], i)) continue;
      // The second word of a cached chunk is a random number that the library keeps.
      const std::uint64_t key = memory_.word(cache.heads[i] + kWordBytes).value_or(0);
      if (key > kLargestUnlikelyKey && has_word(data_, key)) return true;
    }
    return is_empty && cache.list_count != kSmallCacheLists && most_in_list_ != 0;
  }

  void strike_off(ChunkList::Index index, const Cache& cache) {
    std::int64_t miscounted = 0;
    for (std::size_t i = 0; i < cache.list_count; ++i) {
      std::int64_t length = 0;
      for (Address entry = cache.heads[i]; entry != 0; entry = next_entry(entry), ++length) {
        const std::optional<ChunkList::Index> cached = find_entry(entry, i);
        if (!cached) fail(index);
        list_.strike_off(*cached);
      }
      miscounted += std::abs(length - cache.lengths[i]);
    }
    // Its thread may have stopped between changing a list and changing its number.
    if (miscounted > 1) fail(index);
    list_.strike_off(index);
  }

  [[noreturn]] void fail(ChunkList::Index index) const {
    throw Unreadable::damaged("thread cache", list_.address(index) + kHeaderBytes);
  }

 private:
  Address next_entry(Address entry) { return unmask_link(entry, memory_.word(entry).value_or(0)); }

  std::optional<ChunkList::Index> find_entry(Address entry, std::size_t list) const {
    const std::optional<ChunkList::Index> index = list_.find_in_use(entry - kHeaderBytes);
    if (!index) return std::nullopt;
    const std::uint64_t size = list_.size(*index);
    const bool fits = list < kSmallCacheLists ? size == chunk_bytes_of_list(list)
                                              : size >= chunk_bytes_of_list(kSmallCacheLists);
    return fits ? index : std::nullopt;
  }

  MemoryCache memory_;
  const std::int64_t most_in_list_;
  const std::vector<LibraryData>& data_;
  ChunkList& list_;
};

}  // namespace

void strike_off_thread_caches(const Target& target, const Parameters& parameters,
                              const std::vector<LibraryData>& data,
                              const std::vector<Address>& thread_words,
                              const std::vector<ChunkList::Index>& possible_caches,
                              ChunkList& list) {
  CacheReader reader(target, parameters, data, list);
  for (const Address word : thread_words) {
    const std::optional<ChunkList::Index> index = list.find_in_use(word - kHeaderBytes);
    if (!index) continue;
    // With a very low threshold for mapping, even a cache gets a page of its own.
    const bool is_one_page = list.address(*index) % kTargetPageBytes == 0 &&
                             kTargetPageBytes - list.size(*index) <= kHeaderBytes;
    for (const std::size_t lists : {kCacheListCounts[1], kCacheListCounts[0]}) {
      if (!fits_cache(list.size(*index), lists) && !is_one_page) continue;
      const std::optional<Cache> cache = reader.read(*index, lists);
      if (is_one_page && (!cache || (lists != kSmallCacheLists && !reader.is_evident(*cache)))) {
        continue;
      }
      if (!cache) reader.fail(*index);
      reader.strike_off(*index, *cache);
      break;
    }
  }
  for (const ChunkList::Index index : possible_caches) {
    for (const std::size_t lists : kCacheListCounts) {
      if (!list.is_in_use(index) || !fits_cache(list.size(index), lists)) continue;
      const std::optional<Cache> cache = reader.read(index, lists);
      if (cache && reader.is_evident(*cache)) reader.strike_off(index, *cache);
    }
  }
}

}  // namespace inspector::glibc
