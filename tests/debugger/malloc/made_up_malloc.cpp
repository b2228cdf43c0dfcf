#include "tests/debugger/malloc/made_up_malloc.h"

#include <algorithm>

#include "debugger/support/address_ranges.h"

namespace inspector {
namespace {

constexpr std::uint64_t kPage = 4096;
constexpr Address kBreak = 0x5555'5555'9000;
constexpr Address kFirstHeap = 0x7fff'e800'0000;
constexpr Address kSecondHeap = 0x7fff'f000'0000;
constexpr Address kMappings = 0x7fff'f700'0000;
constexpr Address kFallback = 0x7fff'f780'0000;
constexpr Address kData = 0x7fff'f7f0'0000;
constexpr Address kMainArena = kData + 0x400;
constexpr Address kParameters = kData + 0x100;  // From hp_pagesize on.
constexpr Address kThreadStorage = kData + 0x1800;
constexpr std::uint64_t kKey = 0x9e37'79b9'7f4a'7c15;
constexpr std::uint64_t kMostInList = 7;

// Offsets from an arena's `top`.
constexpr std::uint64_t kBins = 16;
constexpr std::uint64_t kNext = 2064;
constexpr std::uint64_t kSystemBytes = 2088;
constexpr std::uint64_t kBodyBytes = 2104;

std::uint64_t masked(Address slot, Address link) { return link ^ slot >> 12; }

}  // namespace

MadeUpMalloc::MadeUpMalloc(Glibc release, bool is_contiguous) : release_(release) {
  add_region(kBreak, 6 * kPage);
  add_region(kFirstHeap, 2 * kPage);
  add_region(kSecondHeap, 2 * kPage);
  add_region(kMappings, 32 * kPage);
  add_region(kFallback, 3 * kPage);
  add_region(kData, 2 * kPage);
  library = {{{kData, kData + kPage}}, {{kThreadStorage, kThreadStorage + 64}}};
  set(kData + 0xf00, kKey);
  set(kParameters + 16, 65536);
  set(kParameters + 48, kBreak);
  set(kParameters + 56, 64);
  set(kParameters + 64, release == Glibc::k235 ? 1032 : 4097);
  set(kParameters + 72, kMostInList);

  Arena main_arena = start_arena(kMainArena, kBreak, 0);
  Arena thread_arena = start_arena(kFirstHeap + 48, 0, 4);
  set(places["main arena's next"] = main_arena.body + kNext, thread_arena.address);
  set(places["thread arena's next"] = thread_arena.body + kNext, kMainArena);
  places["main arena"] = kMainArena;
  build_main_arena(main_arena, is_contiguous);
  build_thread_arena(thread_arena);
  build_mappings();
  std::sort(meaningful_words.begin(), meaningful_words.end());
  meaningful_words.erase(std::unique(meaningful_words.begin(), meaningful_words.end()),
                         meaningful_words.end());
}

void MadeUpMalloc::build_main_arena(Arena& arena, bool is_contiguous) {
  places["used"] = add_live(arena, 48);
  places["binned"] = add_binned(arena, 400);
  const Address cache = places["cache"] = add_cache(arena);
  set(kThreadStorage + 16, cache);
  put_in_cache(cache, 1, add_chunk(arena, 48));
  places["cached"] = put_in_cache(cache, 1, add_chunk(arena, 48));
  for (int i = 0; i < 3; ++i) add_fast(arena, 64);
  places["fast"] = arena.next_chunk - 48;
  // A table of a cache's size, with a stale pointer just where a cache would have its list's head.
  const bool is_old = release_ == Glibc::k235;
  set(add_live(arena, is_old ? 656 : 768) + (is_old ? 136 : 160), places["cached"]);
  add_binned(arena, kBreak + 2 * kPage - 32 - arena.next_chunk);
  places["fencepost"] = add_chunk(arena, 16);
  add_chunk(arena, 16);

  // The program's own memory, which starts with what looks like a chunk.
  const Address gap = is_contiguous ? arena.next_chunk : kFallback;
  set(gap + 8, 0x41);
  arena.next_chunk = gap + (is_contiguous ? 1008 : kPage);
  for (int i = 0; i < 20; ++i) places["after the gap"] = add_live(arena, 32);
  if (!is_contiguous) set(kMainArena, std::uint64_t{2} << 32);
  end_with_top(arena, is_contiguous ? kBreak + 6 * kPage : kFallback + 3 * kPage,
               (is_contiguous ? 6 : 4) * kPage);
  places["top"] = arena.next_chunk + 16;
}

void MadeUpMalloc::build_thread_arena(Arena& arena) {
  for (const Address heap : {kFirstHeap, kSecondHeap}) {
    set(heap, arena.address);
    set(heap + 8, heap == kFirstHeap ? 0 : kFirstHeap);
    set(heap + 16, 2 * kPage);
    set(heap + 24, 2 * kPage);
  }
  places["second heap"] = kSecondHeap;
  arena.next_chunk = (arena.body + kBodyBytes + 15) / 16 * 16;
  // No thread's storage points to this cache.
  const Address cache = add_cache(arena);
  places["cached by an unknown thread"] = put_in_cache(cache, 0, add_chunk(arena, 32));
  put_in_cache(places["cache"], 2, add_chunk(arena, 64));
  if (release_ != Glibc::k235) put_in_cache(cache, 64, add_chunk(arena, 1200));
  add_fast(arena, 32);
  add_live(arena, kFirstHeap + 2 * kPage - 48 - arena.next_chunk);
  // The rest of the old top is too small to be freed, and looks like a chunk in use.
  set(arena.next_chunk + 8, 32 | 1);
  set(arena.next_chunk + 40, 1);

  arena.next_chunk = kSecondHeap + 48;
  add_binned(arena, 2000);
  add_live(arena, 96);
  end_with_top(arena, kSecondHeap + 2 * kPage, 4 * kPage);
}

// One mapping, in which the kernel has merged five pages of the program's with the chunks.
void MadeUpMalloc::build_mappings() {
  places["mapped"] = add_mapped(kMappings + 5 * kPage, 6 * kPage, 0);
  add_mapped(kMappings + 11 * kPage, 4 * kPage, 48);
  add_mapped(kMappings + 15 * kPage, 8 * kPage, kPage - 16);
  // realloc() has moved this one off its alignment, and made it larger than its first header says.
  add_mapped(kMappings + 23 * kPage, 9 * kPage, 3 * kPage - 16);
  set(kMappings + 23 * kPage + 8, word(kMappings + 23 * kPage + 8) - 2 * kPage);
  set(places["count of mappings"] = kParameters + 8, std::uint64_t{4} << 32);
  set(kParameters + 32, 27 * kPage);
  set(kParameters + 40, 27 * kPage);
}

Address MadeUpMalloc::add_mapped(Address mapping, std::uint64_t bytes, std::uint64_t lead) {
  const bool has_trailer = release_ == Glibc::k243;
  const std::uint64_t size = bytes - (has_trailer ? 16 : 0);
  set(mapping + 8, size | 2);
  set(mapping + lead, lead);
  set(mapping + lead + 8, (size - lead) | 2);
  live[mapping + lead + 16] = mapping + bytes - (has_trailer ? 8 : 0);
  return mapping + lead + 16;
}

MadeUpMalloc::Arena MadeUpMalloc::start_arena(Address address, Address first_chunk,
                                              std::uint64_t flag) {
  const Address body = address + (release_ == Glibc::k243 ? 8 : 96);
  const std::size_t words_before = meaningful_words.size();
  for (Address bin = body + kBins; bin < body + kBins + 127 * 16; bin += 16) {
    set(bin, bin - 16);
    set(bin + 8, bin - 16);
  }
  meaningful_words.resize(words_before + 4);  // The other bins are all alike.
  set(address, 0);
  return {address, body, first_chunk, flag};
}

Address MadeUpMalloc::add_chunk(Arena& arena, std::uint64_t size) {
  const Address chunk = arena.next_chunk;
  set(chunk + 8, size | arena.flag | (arena.follows_free_chunk ? 0 : 1));
  arena.follows_free_chunk = false;
  arena.next_chunk += size;
  return chunk + 16;
}

Address MadeUpMalloc::add_live(Arena& arena, std::uint64_t size) {
  const Address usable = add_chunk(arena, size);
  live[usable] = usable + size - 8;
  return usable;
}

Address MadeUpMalloc::add_binned(Arena& arena, std::uint64_t size) {
  const Address chunk = add_chunk(arena, size) - 16;
  const Address bin = arena.body + kBins - 16;
  const Address first = word(bin + 16);
  set(chunk + 16, first);
  set(chunk + 24, bin);
  set(first + 24, chunk);
  set(bin + 16, chunk);
  set(chunk + size, size);
  arena.follows_free_chunk = true;
  return chunk + 16;
}

void MadeUpMalloc::add_fast(Arena& arena, std::uint64_t size) {
  if (release_ == Glibc::k243) {
    add_live(arena, size);
    return;
  }
  const Address usable = add_chunk(arena, size);
  const Address bin = arena.address + 16 + (size / 16 - 2) * 8;
  set(usable, masked(usable, word(bin)));
  set(bin, usable - 16);
  set(arena.address + 8, 1);
}

Address MadeUpMalloc::add_cache(Arena& arena) {
  if (release_ == Glibc::k235) return add_chunk(arena, 656);
  const Address cache = add_chunk(arena, 768);
  for (Address at = cache; at < cache + 152; at += 8) set(at, kMostInList * 0x0001'0001'0001'0001);
  return cache;
}

Address MadeUpMalloc::put_in_cache(Address cache, std::uint64_t list, Address chunk) {
  const bool is_old = release_ == Glibc::k235;
  const Address head = cache + (is_old ? 128 : 152) + list * 8;
  set(chunk, masked(chunk, word(head)));
  set(chunk + 8, kKey);
  set(head, chunk);
  const Address numbers = cache + list / 4 * 8;
  const std::uint64_t one = std::uint64_t{1} << list % 4 * 16;
  set(numbers, is_old ? word(numbers) + one : word(numbers) - one);
  return chunk;
}

void MadeUpMalloc::end_with_top(Arena& arena, Address end, std::uint64_t system_bytes) {
  set(arena.body, arena.next_chunk);
  set(arena.next_chunk + 8, (end - arena.next_chunk) | 1);
  set(arena.body + kSystemBytes, system_bytes);
}

void MadeUpMalloc::add_region(Address begin, std::uint64_t bytes) {
  regions_.push_back({{begin, begin + bytes}, true, true, false, begin == kData ? "/libc" : ""});
  contents_.emplace_back(bytes / 8);
}

void MadeUpMalloc::set(Address address, std::uint64_t value) {
  const Region* region = covering(regions_, address);
  contents_.at(region - regions_.data()).at((address - region->range.begin) / 8) = value;
  meaningful_words.push_back(address);
}

void MadeUpMalloc::cut_off_at(Address address) {
  const Region* region = covering(regions_, address);
  std::vector<std::uint64_t>& words = contents_.at(region - regions_.data());
  words.resize(std::min(words.size(), (address - region->range.begin) / kPage * kPage / 8));
}

std::size_t MadeUpMalloc::read(Address address, std::span<std::byte> into) const {
  const Region* region = covering(regions_, address);
  if (region == nullptr) return 0;
  const auto bytes = std::as_bytes(std::span(contents_[region - regions_.data()]));
  const std::size_t offset = address - region->range.begin;
  if (offset >= bytes.size()) return 0;
  const std::size_t count = std::min(into.size(), bytes.size() - offset);
  std::copy_n(bytes.begin() + static_cast<std::ptrdiff_t>(offset), count, into.begin());
  return count;
}

MallocHeap MadeUpMalloc::read_heap() const {
  Progress quiet;
  return glibc::read_chunks(*this, library, {}, quiet);
}

}  // namespace inspector
