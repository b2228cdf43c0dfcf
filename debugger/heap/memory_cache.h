// Turns a reader's many small reads into few large ones, and into none where the target can show
// its bytes in place. One thread uses a cache at a time; a parallel scan makes one for each call.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/support/address.h"
#include "debugger/target/target.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {

class MemoryCache {
 public:
  // Each miss reads `chunk_bytes`, a power of two: large for sweeps, a page for scattered reads.
  explicit MemoryCache(const Target& target, std::uint64_t chunk_bytes = 64 << 10)
      : target_(target), chunk_bytes_(chunk_bytes) {}

  // The leading words of a word-aligned range: at least one, or none if the first cannot be read.
  // They are valid until the next call.
  std::span<const std::uint64_t> leading_words(AddressRange range) {
    const Chunk& chunk = region_.range.contains(range.begin) ? region_ : chunk_at(range.begin);
    if (chunk.range.empty()) return {};
    return {chunk.words + (range.begin - chunk.range.begin) / kWordBytes,
            (std::min(range.end, chunk.range.end) - range.begin) / kWordBytes};
  }

  // Calls visit(slot, value) for each whole word that can be read. False if any could not be.
  // `visit` must not use this cache.
  template <typename Visit>
  bool for_each_word(AddressRange range, Visit visit) {
    bool complete = true;
    Address slot = (range.begin + kWordBytes - 1) & ~(kWordBytes - 1);
    const Address end = range.end & ~(kWordBytes - 1);
    while (slot >= range.begin && slot < end) {
      const std::span<const std::uint64_t> words = leading_words({slot, end});
      if (words.empty()) {
        complete = false;
        slot = after_gap(slot);
      }
      for (const std::uint64_t value : words) {
        visit(slot, value);
        slot += kWordBytes;
      }
    }
    return complete;
  }

  // Asks the processor for memory that will be read soon, if the target shows it in place.
  void prefetch(Address address) const {
    if (!region_.range.contains(address)) return;
    __builtin_prefetch(region_.words + (address - region_.range.begin) / kWordBytes);
  }

  // Copies all of the bytes, from any alignment, or returns false.
  bool read(Address address, std::span<std::byte> into) {
    if (!region_.range.contains(address) || region_.range.end - address < into.size()) {
      return read_in_pieces(address, into);
    }
    const auto* bytes = reinterpret_cast<const std::byte*>(region_.words);
    std::copy_n(bytes + (address - region_.range.begin), into.size(), into.data());
    return true;
  }

  template <typename T>
  std::optional<T> value(Address address) {
    T result;
    if (!read(address, std::as_writable_bytes(std::span(&result, 1)))) return {};
    return result;
  }
  std::optional<std::uint64_t> word(Address address) { return value<std::uint64_t>(address); }

 private:
  struct Chunk {
    AddressRange range;
    const std::uint64_t* words = nullptr;  // In the target's own mapping, or in `copy`.
    std::vector<std::uint64_t> copy;
  };

  bool read_in_pieces(Address address, std::span<std::byte> into);
  // Its range is empty if the word cannot be read.
  const Chunk& chunk_at(Address address);
  bool show_in_place(Chunk& chunk, AddressRange range) const;
  // Reads ahead: the caller may not need any of the range.
  void fill(Chunk& chunk, AddressRange range);
  // The next address worth trying after one that could not be read.
  Address after_gap(Address unreadable) const;

  const Target& target_;
  std::uint64_t chunk_bytes_;
  std::array<Chunk, 64> chunks_;
  Chunk region_;  // The region of the last miss, if the target can show all of it in place.
};

// The region that holds an address, or null.
const Region* region_containing(const Target& target, Address address);

// Whether a range can be read, judged without reading all of it: memory goes missing by whole
// regions, or from the end of one when a core is cut off.
bool is_present(const Target& target, AddressRange range);

// The blind spot to report if any of the ranges that hold blocks is not present.
std::optional<std::string> describe_missing_heap(const Target& target,
                                                 std::vector<AddressRange> used);

}  // namespace inspector
