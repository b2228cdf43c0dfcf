#include "debugger/heap/malloc/malloc_state.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

#include "debugger/support/address_ranges.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector::glibc {
namespace {

// In a statically linked program, the library's data is part of the program's. Initialised data,
// which is what we look for, comes first.
constexpr std::uint64_t kMostDataBytes = 16 << 20;
constexpr std::size_t kLastBin = std::tuple_size_v<decltype(ArenaBody::bins)> - 1;

bool has_empty_last_bin(const Target& target, Address arena, ArenaLayout layout) {
  const Address self = bin_address(arena, layout, kLastBin);
  const auto bin = target.read_value<Bin>(self + kHeaderBytes);
  return bin && bin->fd == self && bin->bk == self;
}

// The arenas form a ring. So the main arena's `next` is either itself, even before the first call
// of malloc, or an arena at the start of a heap.
bool is_main_arena(const Target& target, Address arena, ArenaLayout layout, Address next) {
  if (next == arena) {
    const auto body = target.read_value<ArenaBody>(arena + layout.body_offset);
    return body && (body->top == 0 ? body->attached_threads == 1 && body->system_mem == 0
                                   : has_empty_last_bin(target, arena, layout));
  }
  return next % kTargetPageBytes == sizeof(HeapInfo) && next > kTargetPageBytes &&
         has_empty_last_bin(target, arena, layout) && has_empty_last_bin(target, next, layout);
}

bool are_parameters(const Target& target, const Parameters& found, const ArenaBody& main_arena) {
  // The number of a cache's lists follows from the largest size that it takes.
  const std::uint64_t lists = std::min(found.tcache_max_bytes / kHeaderBytes, kSmallCacheLists);
  const bool cache_fits = found.tcache_bins >= 1 && found.tcache_bins <= kSmallCacheLists &&
                          found.tcache_bins + 1 >= lists && found.tcache_bins <= lists + 1 &&
                          found.tcache_max_bytes <= kHeapAlignment && found.tcache_count <= 0xffff;
  const bool mappings_fit =
      found.n_mmaps >= 0 && found.max_n_mmaps >= 0 && found.max_mmapped_mem % kHeaderBytes == 0 &&
      found.no_dyn_threshold <= 1 &&
      (found.hp_pagesize == 0 ||
       (std::has_single_bit(found.hp_pagesize) && found.hp_pagesize > kTargetPageBytes));
  // Only a call of mallopt() or a tunable lowers the limit to 0, and either fixes the threshold.
  const bool has_limit = found.n_mmaps_max > 0 || found.no_dyn_threshold == 1;
  return cache_fits && mappings_fit && has_limit &&
         (main_arena.system_mem == 0 ? found.sbrk_base == 0
                                     : covering(target.regions(), found.sbrk_base) != nullptr);
}

}  // namespace

std::vector<LibraryData> read_library_data(const Target& target,
                                           const std::vector<AddressRange>& ranges) {
  std::vector<LibraryData> data;
  for (const AddressRange& range : ranges) {
    LibraryData& piece = data.emplace_back();
    piece.begin = range.begin & ~(kWordBytes - 1);
    piece.words.resize(std::min(range.end - piece.begin, kMostDataBytes) / kWordBytes);
    piece.words.resize(target.read(piece.begin, std::as_writable_bytes(std::span(piece.words))) /
                       kWordBytes);
  }
  return data;
}

bool has_word(const std::vector<LibraryData>& data, std::uint64_t word) {
  return std::any_of(data.begin(), data.end(), [&](const LibraryData& piece) {
    return std::find(piece.words.begin(), piece.words.end(), word) != piece.words.end();
  });
}

Address bin_address(Address arena, ArenaLayout layout, std::size_t bin) {
  return arena + layout.body_offset + offsetof(ArenaBody, bins) + bin * sizeof(Bin) - kHeaderBytes;
}

MallocState find_malloc_state(const Target& target, const std::vector<LibraryData>& data) {
  MallocState state;
  int arenas = 0;
  for (const LibraryData& piece : data) {
    for (std::size_t i = 0; i < piece.words.size(); ++i) {
      for (const ArenaLayout layout : kArenaLayouts) {
        const Address arena =
            piece.begin + i * kWordBytes - offsetof(ArenaBody, next) - layout.body_offset;
        if (!is_main_arena(target, arena, layout, piece.words[i])) continue;
        state = {arena, layout};
        ++arenas;
      }
    }
  }
  const auto body = arenas == 1
                        ? target.read_value<ArenaBody>(state.main_arena + state.layout.body_offset)
                        : std::nullopt;
  if (!body) throw Unreadable("no main arena like that of glibc 2.35 to 2.43 was found");

  std::vector<Parameters> matches;
  for (const LibraryData& piece : data) {
    for (std::size_t i = 0; i + sizeof(Parameters) / kWordBytes <= piece.words.size(); ++i) {
      Parameters found;
      std::memcpy(&found, &piece.words[i], sizeof found);
      if (are_parameters(target, found, *body)) matches.push_back(found);
    }
  }
  // Small numbers among zeros can pass for a cache that has been tuned down to a few lists.
  const auto is_tuned = [](const Parameters& one) { return one.tcache_bins != kSmallCacheLists; };
  if (matches.size() > 1) std::erase_if(matches, is_tuned);
  if (matches.size() != 1)
    throw Unreadable("malloc's parameters are not like those of glibc 2.35 to 2.43");
  state.parameters = matches[0];
  return state;
}

}  // namespace inspector::glibc
