#include "debugger/heap/pointer_scanner.h"

#include "debugger/target/x86_64/address_bits.h"

namespace inspector {
namespace {

constexpr std::uint64_t kLowBitOfEachByte = 0x0101'0101'0101'0101;
constexpr std::uint64_t kHighBitOfEachByte = kLowBitOfEachByte << 7;

// Rules out most words with a few instructions. The pointees usually all have the same highest
// byte, and a misaligned pointer to one has that byte in the wrong place of an aligned word.
class MisplacedByteFilter {
 public:
  explicit MisplacedByteFilter(AddressRange pointees) {
    const Address last = pointees.end - 1;
    const int shift = (63 - __builtin_clzll(last | 1)) / 8 * 8;
    passes_all_ = pointees.begin >> shift != last >> shift;
    in_each_place_ = (last >> shift) * kLowBitOfEachByte;
    right_place_ = std::uint64_t{0xff} << shift;
  }

  bool passes(std::uint64_t word) const {
    const std::uint64_t difference = (word ^ in_each_place_) | right_place_;
    const bool has_zero_byte =
        ((difference - kLowBitOfEachByte) & ~difference & kHighBitOfEachByte) != 0;
    return has_zero_byte || (passes_all_ && word != 0);
  }

 private:
  bool passes_all_ = false;
  std::uint64_t in_each_place_ = 0;
  std::uint64_t right_place_ = 0;
};

}  // namespace

const std::vector<ScannedPointer>& PointerScanner::scan_on(AddressRange range, Wanted wanted) {
  found_.clear();
  const AddressRange pointees = pointees_;
  const MisplacedByteFilter filter(pointees);
  const std::uint64_t least_wanted = wanted == Wanted::kAll ? 0 : kAddressBits + 1;
  Address next_slot = next_slot_;
  std::uint64_t last_word = last_word_;
  bool last_passed = filter.passes(last_word);
  memory_.for_each_word(range, [&](Address slot, std::uint64_t word) {
    const bool passed = filter.passes(word);
    if ((passed || last_passed) && slot == next_slot) add_misaligned(slot, last_word, word);
    if (word >= least_wanted && (word & kAddressBits) - pointees.begin < pointees.size()) {
      found_.push_back({slot, word});
    }
    next_slot = slot + kWordBytes;
    last_word = word;
    last_passed = passed;
  });
  next_slot_ = next_slot;
  last_word_ = last_word;
  return found_;
}

void PointerScanner::add_misaligned(Address second_slot, std::uint64_t first,
                                    std::uint64_t second) {
  for (std::uint64_t offset = 1; offset < kWordBytes; ++offset) {
    const std::uint64_t value = first >> offset * 8 | second << (kWordBytes - offset) * 8;
    if (value - pointees_.begin >= pointees_.size()) continue;
    found_.push_back({second_slot - kWordBytes + offset, value, first, second});
  }
}

}  // namespace inspector
