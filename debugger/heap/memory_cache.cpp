#include "debugger/heap/memory_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "debugger/support/address_ranges.h"

namespace inspector {

bool MemoryCache::show_in_place(Chunk& chunk, AddressRange range) const {
  const std::byte* bytes = target_.view(range);
  if (bytes == nullptr || reinterpret_cast<std::uintptr_t>(bytes) % kWordBytes != 0) return false;
  chunk.words = reinterpret_cast<const std::uint64_t*>(bytes);
  chunk.range = {range.begin, range.begin + range.size() / kWordBytes * kWordBytes};
  return true;
}

void MemoryCache::fill(Chunk& chunk, AddressRange range) {
  chunk.range = {};
  if (range.empty() || show_in_place(chunk, range)) return;
  chunk.copy.resize(range.size() / kWordBytes);
  const std::size_t bytes =
      target_.read_optional(range.begin, std::as_writable_bytes(std::span(chunk.copy)));
  chunk.words = chunk.copy.data();
  chunk.range = {range.begin, range.begin + bytes / kWordBytes * kWordBytes};
}

const MemoryCache::Chunk& MemoryCache::chunk_at(Address address) {
  Chunk& chunk = chunks_[(address >> __builtin_ctzll(chunk_bytes_)) % chunks_.size()];
  if (chunk.range.contains(address)) return chunk;
  const Region* region = region_containing(target_, address);
  if (region != nullptr && region->range.begin % kWordBytes == 0 &&
      show_in_place(region_, region->range) && region_.range.contains(address)) {
    return region_;
  }
  const Address start = address & ~(chunk_bytes_ - 1);
  const Address page = std::max(start, address & ~(kTargetPageBytes - 1));
  fill(chunk, {start, start + chunk_bytes_});
  // A hole earlier in the chunk ends the read before the wanted word.
  if (!chunk.range.contains(address) && page != start) fill(chunk, {page, start + chunk_bytes_});
  // A minidump's stack starts in the middle of a page.
  if (!chunk.range.contains(address) && address != page) {
    fill(chunk, {address, start + chunk_bytes_});
  }
  if (chunk.range.contains(address)) return chunk;
  // Reads ahead are optional, but the first word is not. We read it again with read(), so that a
  // WatchedTarget records that it is missing.
  const std::optional<std::uint64_t> word = target_.read_value<std::uint64_t>(address);
  chunk.copy.assign(1, word.value_or(0));
  chunk.words = chunk.copy.data();
  chunk.range = {address, word ? address + kWordBytes : address};
  return chunk;
}

bool MemoryCache::read_in_pieces(Address address, std::span<std::byte> into) {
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
