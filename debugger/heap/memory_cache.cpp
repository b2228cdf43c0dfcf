#include "debugger/heap/memory_cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/support/address_ranges.h"

namespace inspector {

void MemoryCache::fill(Chunk& chunk, AddressRange range) {
  chunk.range = {};
  if (range.empty()) return;
  const std::byte* in_place = target_.view(range);
  if (in_place != nullptr && reinterpret_cast<std::uintptr_t>(in_place) % kWordBytes == 0) {
    chunk.words = reinterpret_cast<const std::uint64_t*>(in_place);
    chunk.range = range;
    return;
  }
  chunk.copy.resize(range.size() / kWordBytes);
  const std::size_t bytes =
      target_.read_optional(range.begin, std::as_writable_bytes(std::span(chunk.copy)));
  chunk.words = chunk.copy.data();
  chunk.range = {range.begin, range.begin + bytes / kWordBytes * kWordBytes};
}

std::span<const std::uint64_t> MemoryCache::leading_words(AddressRange range) {
  Chunk& chunk = chunks_[(range.begin >> __builtin_ctzll(chunk_bytes_)) % chunks_.size()];
  if (!chunk.range.contains(range.begin)) {
    const Address start = range.begin & ~(chunk_bytes_ - 1);
    const Address page = std::max(start, range.begin & ~(kTargetPageBytes - 1));
    fill(chunk, {start, start + chunk_bytes_});
    // A hole earlier in the chunk ends the read before the wanted word.
    if (!chunk.range.contains(range.begin) && page != start) {
      fill(chunk, {page, start + chunk_bytes_});
    }
    // A minidump's stack starts in the middle of a page.
    if (!chunk.range.contains(range.begin) && range.begin != page) {
      fill(chunk, {range.begin, start + chunk_bytes_});
    }
    // Reads ahead are optional, but the first word is not. We read it again with read(), so that a
    // WatchedTarget records that it is missing.
    if (!chunk.range.contains(range.begin)) {
      const std::optional<std::uint64_t> word = target_.read_value<std::uint64_t>(range.begin);
      if (!word) return {};
      chunk.copy.assign(1, *word);
      chunk.words = chunk.copy.data();
      chunk.range = {range.begin, range.begin + kWordBytes};
    }
  }
  return {chunk.words + (range.begin - chunk.range.begin) / kWordBytes,
          (std::min(range.end, chunk.range.end) - range.begin) / kWordBytes};
}

bool MemoryCache::read(Address address, std::span<std::byte> into) {
  while (!into.empty()) {
    const std::uint64_t skipped = address % kWordBytes;
    const AddressRange range{address - skipped, (address + into.size() + 7) & ~(kWordBytes - 1)};
    if (range.empty()) return false;
    const std::span<const std::byte> bytes = std::as_bytes(leading_words(range));
    if (bytes.empty()) return false;
    const std::size_t count = std::min(into.size(), bytes.size() - skipped);
    std::memcpy(into.data(), bytes.data() + skipped, count);
    into = into.subspan(count);
    address += count;
  }
  return true;
}

Address MemoryCache::after_gap(Address unreadable) const {
  const auto region = first_ending_after(target_.regions(), unreadable);
  if (region == target_.regions().end()) return ~Address{0};
  Address next = region->range.contains(unreadable) ? region->range.end : region->range.begin;
  // If the end of the mapping can be read, the failure was only a hole, such as the guard page
  // between two stacks, and the next page is worth trying.
  std::byte last{};
  if (next == region->range.end && region->readable &&
      target_.read_optional(next - 1, {&last, 1}) != 0) {
    next = (unreadable | (kTargetPageBytes - 1)) + 1;
  }
  return std::max(next & ~(kWordBytes - 1), unreadable + kWordBytes);
}

const Region* region_containing(const Target& target, Address address) {
  return covering(target.regions(), address);
}

bool is_present(const Target& target, AddressRange range) {
  for (Address next = range.begin; next < range.end;) {
    const Region* region = region_containing(target, next);
    if (region == nullptr) return false;
    next = std::min(region->range.end, range.end);
    if (!target.read_value<std::byte>(next - 1)) return false;
  }
  return true;
}

std::optional<std::string> describe_missing_heap(const Target& target,
                                                 std::vector<AddressRange> used) {
  for (const AddressRange run : merge_ranges(std::move(used))) {
    if (is_present(target, run)) continue;
    return fmt::format("part of the heap at {} is missing from {}", hex(run.begin),
                       target.description());
  }
  return std::nullopt;
}

}  // namespace inspector
