// The numbers, strings and small records that a snapshot's payload is made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/snapshot/snapshot.h"
#include "debugger/support/flat_array.h"

namespace inspector::snapshot {

// Format 2 added the program's malloc memory, its resident size and its logged stores, which follow
// all that format 1 has, and the roles of roots.
inline constexpr std::uint32_t kVersion = 2;

inline constexpr std::uint64_t kMaxPayloadBytes = std::uint64_t{64} << 30;
inline constexpr std::uint64_t kMaxBlocks = kNoBlock - 1;
inline constexpr std::uint64_t kMaxReferences = 0xffff'ffff;
inline constexpr std::uint64_t kMaxRoots = 1 << 28;
inline constexpr std::uint64_t kMaxTableEntries = 1 << 24;  // In all lists of Tables together.
inline constexpr std::uint64_t kMaxStringBytes = 1 << 16;
inline constexpr Address kAddressLimit = Address{1} << 57;

[[noreturn]] void fail_damaged(std::string_view what);
[[noreturn]] void fail_out_of_range(std::string_view what);
[[noreturn]] void fail_past_limit(std::string_view what, std::uint64_t count, std::uint64_t limit);
// Adds to the total of table entries, and throws Error if that is too high. The limit is on the sum
// because lists nest, and one byte in the file may become a hundred in memory.
void add_table_entries(std::uint64_t& total, std::uint64_t count);

class Encoder {
 public:
  void number(std::uint64_t value) {
    constexpr std::size_t kLongestNumber = 10;
    bytes_.reserve(bytes_.size() + kLongestNumber);
    std::byte* const first = bytes_.data();
    std::byte* next = bytes_.end();
    for (; value >= 0x80; value >>= 7) *next++ = static_cast<std::byte>(value | 0x80);
    *next++ = static_cast<std::byte>(value);
    bytes_.resize(next - first);
  }
  void count(std::string_view what, std::uint64_t value, std::uint64_t limit) {
    if (value > limit) fail_past_limit(what, value, limit);
    number(value);
  }
  void table_entries(std::uint64_t count) {
    add_table_entries(table_entries_, count);
    number(count);
  }
  void text(std::string_view value) {
    value = value.substr(0, kMaxStringBytes);
    number(value.size());
    bytes_.append(std::as_bytes(std::span(value)));
  }
  std::span<const std::byte> bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  FlatArray<std::byte> bytes_;
  std::uint64_t table_entries_ = 0;
};

// Throws Error rather than pass the end.
class Decoder {
 public:
  explicit Decoder(std::span<const std::byte> bytes, std::size_t position = 0)
      : bytes_(bytes), position_(position) {}

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && position_ < bytes_.size(); shift += 7) {
      const auto byte = static_cast<std::uint64_t>(bytes_[position_++]);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    fail_damaged("a number does not end");
  }
  std::uint64_t below(std::uint64_t limit, std::string_view what) {
    const std::uint64_t value = number();
    if (value >= limit) fail_out_of_range(what);
    return value;
  }
  // How many entries follow. Each takes at least a byte, which bounds what a caller allocates.
  std::uint64_t count(std::string_view what, std::uint64_t limit) {
    const std::uint64_t value = number();
    if (value > limit) fail_past_limit(what, value, limit);
    if (value > remaining()) fail_damaged("it has fewer " + std::string(what) + " than it claims");
    return value;
  }
  std::uint64_t table_entries() {
    const std::uint64_t value = count("entries in its tables", kMaxTableEntries);
    add_table_entries(table_entries_, value);
    return value;
  }
  std::string_view text() {
    const std::uint64_t size = count("bytes in a name", kMaxStringBytes);
    position_ += size;
    return {reinterpret_cast<const char*>(bytes_.data()) + position_ - size, size};
  }
  std::size_t position() const { return position_; }
  std::size_t remaining() const { return bytes_.size() - position_; }

 private:
  std::span<const std::byte> bytes_;
  std::size_t position_;
  std::uint64_t table_entries_ = 0;
};

// A slot's name with its first index taken out, so that all slots of an array share one.
struct SlotPattern {
  SlotName name;                          // "items[].key"
  std::optional<std::uint32_t> index_at;  // Where in the field the index goes.
};

struct StoredSlot {
  std::uint64_t offset = 0;
  std::uint64_t index = 0;
  std::uint32_t pattern = 0;
};

// All that comes before the blocks. Entry 0 of `types`, `sites` and `slots` stands for none.
struct Tables {
  SnapshotOrigin origin;
  std::string collector;
  std::vector<Zone> zones;
  std::vector<std::string> blind_spots;
  std::vector<TypeName> types;
  std::vector<std::vector<SourceLocation>> sites;
  std::vector<SlotPattern> slots;
  std::vector<std::string> fates;  // The answers of Heap::freed_by().
  Vocabulary vocabulary;
};

// The low three bits of a block's flags are its Scanning.
enum BlockFlag : std::uint64_t {
  kScanningMask = 7,
  kFinalized = 1 << 3,
  kYoung = 1 << 4,
  kHasOwners = 1 << 5,  // Zone, retain count and thread follow.
  kLarge = 1 << 6,
  kTracked = 1 << 7,
  kCondemned = 1 << 8,
};

// A reference's tag: its ReferenceKind, this flag, and above them its slot pattern.
inline constexpr std::uint64_t kKindMask = 3;
inline constexpr std::uint64_t kPointsInside = 4;
inline constexpr unsigned kSlotShift = 3;

// A slot of the overlay has a tag too: these flags, and above them its slot pattern.
enum OverlaySlotFlag : std::uint64_t {
  kPointsToChunk = 1,  // Otherwise it is a root's slot, and is there only for its name.
  kIsDoubtful = 2,
  kOwns = 4,
};
inline constexpr unsigned kOverlaySlotShift = 3;

// `block_count` is the limit for the root's block. Its `detail` points into the decoder's bytes.
void encode(Encoder& out, const Root& root);
Root decode_root(Decoder& in, std::uint64_t block_count);
void encode(Encoder& out, const Tables& tables);
void decode(Decoder& in, Tables& tables);
void encode(Encoder& out, const RootName& name);
void decode(Decoder& in, RootName& name);

}  // namespace inspector::snapshot
