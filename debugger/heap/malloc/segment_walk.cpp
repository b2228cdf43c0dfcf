#include "debugger/heap/malloc/segment_walk.h"

namespace inspector::glibc {
namespace {

constexpr std::uint64_t kLargestFastChunkBytes = chunk_bytes_of_list(kFastBinCount - 1);
constexpr std::uint64_t kMostBytesSkippedWhenDense = 8 << 10;

}  // namespace

std::uint64_t SegmentWalk::move_window(Address address) {
  const bool is_near =
      address - (window_begin_ + window_.size_bytes()) < kMostBytesSkippedWhenDense;
  window_ = (is_near ? dense_ : sparse_).leading_words({address, ~Address{0}});
  window_begin_ = address;
  return window_.empty() ? 0 : window_[0];
}

SegmentWalk::Outcome SegmentWalk::add_segment(const Arena& arena, AddressRange room,
                                              Address first_chunk) {
  const std::size_t links = notes_.fast_links.size();
  const std::size_t caches = notes_.possible_caches.size();
  const std::uint64_t balance = notes_.ring_balance;
  Outcome outcome{.last_chunk = first_chunk};
  if (room.contains(first_chunk)) outcome.end = walk(arena, room, outcome);
  if (outcome.end && *outcome.end <= room.end) {
    list_.close_segment({room.begin, *outcome.end}, outcome.last_chunk);
    return outcome;
  }
  outcome.end.reset();
  list_.abandon_segment();
  notes_.fast_links.resize(links);
  notes_.possible_caches.resize(caches);
  notes_.ring_balance = balance;
  return outcome;
}

std::optional<Address> SegmentWalk::walk(const Arena& arena, AddressRange room, Outcome& outcome) {
  const std::uint64_t arena_flag = arena.is_main ? 0 : kInThreadArena;
  const std::uint64_t wrong_bits = kWordBytes | kIsMapped | (kInThreadArena ^ arena_flag);
  Address& chunk = outcome.last_chunk;
  std::uint64_t head = word(chunk + kWordBytes);
  while (chunk != arena.top.begin) {
    if (++outcome.steps % 65536 == 0) {
      progress_.step("reading malloc's chunks", double(chunk - room.begin) / double(room.size()));
    }
    const std::uint64_t size = ChunkHeader{0, head}.size();
    if ((head & wrong_bits) != 0 || size > room.end - chunk) return std::nullopt;
    const Address next = chunk + size;
    // Malloc is splitting this chunk off the top, or merging it into the top.
    if (next == arena.top.end && chunk < arena.top.begin) return next;
    if (size < kSmallestChunkBytes || room.end - next <= kHeaderBytes) {
      return end_after_fenceposts(arena, chunk, room.end);
    }
    const std::uint64_t first_word = word(chunk + kHeaderBytes);
    const std::uint64_t footer = word(next);
    const std::uint64_t next_head = word(next + kWordBytes);
    if ((next_head & kPreviousInUse) != 0 || next == arena.top.begin) {
      if ((head & kInThreadArena) != arena_flag) return std::nullopt;
      add_used(arena, chunk, size, first_word);
    } else {
      if (footer != size) return std::nullopt;
      list_.add(chunk, false);
      notes_.ring_balance += first_word - chunk;
    }
    chunk = next;
    head = next_head;
  }
  return arena.top.end;
}

// When malloc moves on to a new segment, it ends the old one with headers that are too small for
// chunks. The main arena has two or three of 16 bytes. A thread's has one of 16 or 32, and one of
// 0.
std::optional<Address> SegmentWalk::end_after_fenceposts(const Arena& arena, Address chunk,
                                                         Address limit) {
  const Address end = (chunk | (kTargetPageBytes - 1)) + 1;
  const std::uint64_t bytes = end - chunk;
  if ((bytes != 2 * kHeaderBytes && bytes != 3 * kHeaderBytes) || end > limit) return std::nullopt;
  const std::uint64_t first_size = ChunkHeader{0, word(chunk + kWordBytes)}.size();
  const std::uint64_t last_head = word(end - kWordBytes);
  const bool is_fenced =
      arena.is_main
          ? first_size == kHeaderBytes && last_head == (kHeaderBytes | kPreviousInUse)
          : first_size == bytes - kHeaderBytes && last_head == kPreviousInUse && end == limit;
  return is_fenced ? std::optional(end) : std::nullopt;
}

void SegmentWalk::add_used(const Arena& arena, Address chunk, std::uint64_t size,
                           std::uint64_t first_word) {
  const ChunkList::Index index = list_.add(chunk, true);
  if (size <= kLargestFastChunkBytes) {
    // A fast bin may hold millions of chunks in any order, and reading each link from the target
    // would take a system call. So we note the links as we pass.
    const Address next = unmask_link(chunk + kHeaderBytes, first_word);
    if (arena.has_fast_bins && first_word != 0 && next % kHeaderBytes == 0) {
      notes_.fast_links.push_back({chunk, next, index});
    }
  } else if (fits_cache(size, kCacheListCounts[0]) || fits_cache(size, kCacheListCounts[1])) {
    notes_.possible_caches.push_back(index);
  }
}

}  // namespace inspector::glibc
