#include "libauto/heap/arena.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "libauto/heap/cards.h"
#include "libauto/heap/metadata.h"
#include "libauto/os/assertions.h"
#include "libauto/os/virtual_memory.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] void __lsan_register_root_region(
    const void* begin, std::size_t bytes);

namespace libauto {

constinit Monitor arena_monitor("arena");

namespace {

constexpr std::size_t kLargestArenaBytes = 256 * kKiB * kMiB;
constexpr std::size_t kSmallestArenaBytes = 4 * kMiB;
constexpr std::size_t kCommitPages = kHugePageBytes / kPageBytes;
// The first part of the heap does not get huge pages, so that a small program pays only for the
// memory that it touches.
constexpr std::size_t kSmallPageBytes = 4 * kMiB;
constexpr std::size_t kHintedRunPages = 16;

// A bit for each committed page.
class PageSet {
 public:
  Address words = 0;

  void assign(std::size_t first, std::size_t end, bool value) {
    for (std::size_t page = first; page < end; page = round_down(page, 64) + 64) {
      const std::size_t bits = std::min(end - page, 64 - page % 64);
      const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bits) << page % 64;
      word(page) = value ? word(page) | mask : word(page) & ~mask;
    }
  }

  // The first page in [page, end) with this value, or `end`.
  std::size_t find(bool value, std::size_t page, std::size_t end) const {
    for (; page < end; page = round_down(page, 64) + 64) {
      const std::uint64_t bits = (value ? word(page) : ~word(page)) >> page % 64;
      if (bits != 0) return std::min(page + std::countr_zero(bits), end);
    }
    return end;
  }

  template <typename Visit>
  void for_each_run(std::size_t page, std::size_t end, const Visit& visit) const {
    while ((page = find(true, page, end)) < end) {
      const std::size_t run_end = find(false, page, end);
      visit(page, run_end);
      page = run_end;
    }
  }

 private:
  std::uint64_t& word(std::size_t page) const {
    return pointer_to<std::uint64_t>(words)[page / 64];
  }
};

// The heap, or one of the tables beside it. Each has a fixed number of bits for a page of the heap,
// and all are committed together.
struct Column {
  Address* start;
  std::size_t bits_per_page;

  Range slice(std::size_t first, std::size_t end) const {
    return {*start + first * bits_per_page / 8, *start + end * bits_per_page / 8};
  }
};

format::ArenaRecord& arena = published.arena;
Address heap_start;
Address block_sites_start;
PageSet free_pages;
PageSet spare_pages;  // Free, and possibly not zero.
std::size_t committed_pages;
std::size_t spare_page_count;
std::size_t wanted_bytes[format::kMaxZones + 1];
// No free run of n pages starts below search_hints[n].
std::size_t search_hints[kHintedRunPages + 1];

constexpr Column kHeap{&heap_start, 8 * kPageBytes};
constexpr Column kStates{&published.arena.states, 8 * format::kGranulesPerPage};
constexpr Column kAnnotations{&published.arena.annotations, 16 * format::kGranulesPerPage};
constexpr Column kBlockSites{&block_sites_start, 32 * format::kGranulesPerPage};
// This one is not part of the reservation, which it would nearly double.
constexpr Column kStoreLog{&published.history.store_log, 8 * kPageBytes};
constexpr Column kColumns[] = {
    kHeap,
    kStates,
    kAnnotations,
    {&published.arena.cards, 8 * format::kCardsPerPage},
    {&published.arena.cross_map, 8 * sizeof(format::PageRecord)},
    {&published.arena.spans, 8 * sizeof(SpanRecord)},
    {&free_pages.words, 1},
    {&spare_pages.words, 1},
    kBlockSites,
};

std::size_t column_bytes(const Column& column, std::size_t pages) {
  const std::size_t bytes = pages * column.bits_per_page / 8;
  return round_up(bytes, pages * kPageBytes > 256 * kMiB ? kHugePageBytes : kSystemPageBytes);
}

bool reserve(std::size_t heap_bytes) {
  const std::size_t pages = heap_bytes / kPageBytes;
  const std::size_t metadata_bytes = heap_bytes / 4;
  std::size_t total = metadata_bytes;
  for (const Column& column : kColumns) total += column_bytes(column, pages);
  Address next = reserve_memory(total);
  if (next == 0) return false;
  arena.reservation = next;
  arena.reservation_bytes = total;
  arena.reserved_pages = pages;
  for (const Column& column : kColumns) {
    *column.start = next;
    next += column_bytes(column, pages);
  }
  if (heap_bytes > kSmallPageBytes) {
    prefer_huge_pages({heap_start + kSmallPageBytes, heap_start + heap_bytes});
  }
  if (kStates.slice(0, pages).size() > kSmallPageBytes) {
    prefer_huge_pages({arena.states + kSmallPageBytes, kStates.slice(0, pages).end});
  }
  set_up_metadata({next, next + metadata_bytes});
  // Without this, LeakSanitizer would report as leaked all the malloc memory that only blocks point
  // at.
  if (__lsan_register_root_region != nullptr) {
    __lsan_register_root_region(pointer_to(heap_start), heap_bytes);
  }
  publish_barrier_window();
  publish(arena.base, heap_start);
  return true;
}

bool commit_up_to(std::size_t needed_pages) {
  LIBAUTO_ASSERT(arena_monitor.is_held_by_caller());
  if (needed_pages > arena.reserved_pages) return false;
  const std::size_t end = std::min<std::size_t>(
      round_up(std::max(needed_pages, committed_pages + committed_pages / 32), kCommitPages),
      arena.reserved_pages);
  for (const Column& column : kColumns) {
    if (column.start == kBlockSites.start && arena.block_sites == 0) continue;
    if (!commit_memory(column.slice(committed_pages, end))) return false;
  }
  if (*kStoreLog.start != 0 && !commit_memory(kStoreLog.slice(committed_pages, end))) return false;
  free_pages.assign(std::max<std::size_t>(committed_pages, 1), end, true);
  committed_pages = end;
  widen_barrier_window(end * kPageBytes);
  return true;
}

// Returns the first page of the lowest `count` free pages in a row. They may reach past what is
// committed.
std::size_t find_run(std::size_t count) {
  std::size_t first = std::max<std::size_t>(search_hints[std::min(count, kHintedRunPages)], 1);
  while ((first = free_pages.find(true, first, committed_pages)) < committed_pages) {
    const std::size_t limit = std::min(first + count, committed_pages);
    const std::size_t end = free_pages.find(false, first, limit);
    if (end == limit) break;
    first = end;
  }
  return std::max<std::size_t>(first, 1);
}

}  // namespace

bool set_up_arena() {
  // The tables add two thirds to the heap's size. So a heap of three tenths of the limit on address
  // space leaves the program half of that limit.
  std::size_t bytes = std::min(kLargestArenaBytes, address_space_limit() / 10 * 3);
  for (; bytes >= kSmallestArenaBytes; bytes /= 2) {
    if (reserve(round_down(bytes, kHugePageBytes))) return true;
  }
  return false;
}

PageRun take_pages(std::size_t count) {
  const DataLock lock(arena_monitor);
  if (count >= arena.reserved_pages) return {};
  const std::size_t first = find_run(count);
  const std::size_t end = first + count;
  if (end > committed_pages && !commit_up_to(end)) return {};
  if (count <= kHintedRunPages) search_hints[count] = end;
  std::size_t spare = 0;
  spare_pages.for_each_run(first, end,
                           [&](std::size_t from, std::size_t to) { spare += to - from; });
  poke(spare_page_count, spare_page_count - spare);
  spare_pages.assign(first, end, false);
  free_pages.assign(first, end, false);
  // Pairs with every load of `used_pages`: the tables are committed and readable up to there.
  if (end > arena.used_pages) publish(arena.used_pages, end);
  return {static_cast<PageNumber>(first), spare == 0};
}

void release_pages(PageNumber first, std::size_t count) {
  const DataLock lock(arena_monitor);
  free_pages.assign(first, first + count, true);
  spare_pages.assign(first, first + count, true);
  poke(spare_page_count, spare_page_count + count);
  const std::size_t earliest = first - std::min<std::size_t>(first, kHintedRunPages);
  for (std::size_t& hint : search_hints) hint = std::min(hint, earliest);
}

void trim_arena(std::uint32_t zone_number, std::size_t bytes_to_keep) {
  const DataLock lock(arena_monitor);
  wanted_bytes[zone_number] = bytes_to_keep;
  std::size_t keep =
      std::accumulate(std::begin(wanted_bytes), std::end(wanted_bytes), std::size_t{0}) /
      kPageBytes;
  if (spare_page_count <= keep) return;
  // We keep the lowest spare pages, because those are the next to be used.
  spare_pages.for_each_run(1, committed_pages, [&](std::size_t first, std::size_t end) {
    const std::size_t kept = std::min(keep, end - first);
    keep -= kept;
    first += kept;
    if (first == end || !discard_memory(kHeap.slice(first, end))) return;
    discard_memory(kStates.slice(first, end));
    discard_memory(kAnnotations.slice(first, end));
    if (*kStoreLog.start != 0) discard_memory(kStoreLog.slice(first, end));
    spare_pages.assign(first, end, false);
    poke(spare_page_count, spare_page_count - (end - first));
  });
}

std::size_t spare_bytes() { return peek(spare_page_count) * kPageBytes; }

bool commit_block_sites() {
  const DataLock lock(arena_monitor);
  if (arena.block_sites != 0) return true;
  if (!commit_memory(kBlockSites.slice(0, committed_pages))) return false;
  // Pairs with the load in current_site(): the table is committed by then.
  publish(arena.block_sites, block_sites_start);
  return true;
}

bool commit_store_log() {
  const DataLock lock(arena_monitor);
  if (*kStoreLog.start != 0) return true;
  const Address log = reserve_memory(arena.reserved_pages * kPageBytes);
  if (log == 0 || !commit_memory({log, log + committed_pages * kPageBytes})) return false;
  // Pairs with the loads in store_log.h and store_log.cpp: the table is committed by then.
  publish(*kStoreLog.start, log);
  return true;
}

}  // namespace libauto
