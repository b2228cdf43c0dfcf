// A change to one word of a heap, as eight bytes of a fuzzer's input describe it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "debugger/support/address.h"

namespace inspector {

struct Damage {
  enum Kind : std::uint8_t { kSet, kSetByte, kFlipBit, kAdd, kCopy, kPointAt, kLosePage, kKinds };
  std::uint16_t word;
  std::uint8_t kind;
  std::uint8_t shift;
  std::int32_t operand;

  Address choose_word(const std::vector<Address>& words) const {
    // A large heap has more words than 16 bits can number. `shift` then chooses among neighbours.
    const std::size_t stride = words.size() / 65536 + 1;
    return words[(word * stride + shift % stride) % words.size()];
  }
  // The word that kCopy copies.
  Address choose_other(const std::vector<Address>& words) const {
    return words[static_cast<std::uint32_t>(operand) % words.size()];
  }
  bool loses_page() const { return kind % kKinds == kLosePage; }

  // The new value of the word at `at`.
  std::uint64_t apply(Address at, std::uint64_t value, std::uint64_t other_value) const {
    const auto number = static_cast<std::uint64_t>(operand);
    const unsigned bit = shift % 64;
    const unsigned byte = bit / 8 * 8;
    switch (kind % kKinds) {
      case kSet:
        return number << bit;
      case kSetByte:
        return (value & ~(0xffULL << byte)) | (number & 0xff) << byte;
      case kFlipBit:
        return value ^ 1ULL << bit;
      case kAdd:
        return value + (number << byte);
      case kCopy:
        return other_value;
      case kPointAt:
        return at - bit * kWordBytes;  // Makes lists circular.
      default:
        return value;
    }
  }
};

inline std::vector<Damage> read_damages(std::span<const std::uint8_t> input) {
  constexpr std::size_t kMaxDamages = 16;
  std::vector<Damage> damages(std::min(kMaxDamages, input.size() / sizeof(Damage)));
  if (!damages.empty()) std::memcpy(damages.data(), input.data(), damages.size() * sizeof(Damage));
  return damages;
}

}  // namespace inspector
