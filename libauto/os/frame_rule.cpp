// Reads .eh_frame as DWARF's section "Call Frame Information" and the processor's ABI describe it.
#include "libauto/os/frame_rule.h"

#include <cstring>
#include <iterator>
#include <string_view>

namespace {

struct DescriptionBases {
  void* text;
  void* data;
  void* function;
};

}  // namespace

// libgcc exports this, and declares it in no installed header.
extern "C" [[gnu::visibility("default")]] const void* _Unwind_Find_FDE(const void* address,
                                                                       void* bases);

namespace libauto {
namespace {

enum Operation : std::uint8_t {
  kNothing = 0x00,
  kAdvance1 = 0x02,
  kAdvance2 = 0x03,
  kAdvance4 = 0x04,
  kUndefined = 0x07,
  kRememberState = 0x0a,
  kRestoreState = 0x0b,
  kDefineBaseAndOffset = 0x0c,
  kDefineBase = 0x0d,
  kDefineOffset = 0x0e,
  kArgumentBytes = 0x2e,
  // These three have an operand in their low six bits.
  kAdvance = 0x40,
  kSaved = 0x80,
  kRestored = 0xc0,
};

struct Reader {
  template <typename T>
  T take() {
    T value;
    std::memcpy(&value, pointer_to(at), sizeof value);
    at += sizeof value;
    return value;
  }

  std::uint64_t take_leb128() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = take<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift % 64;
      if (byte < 0x80) return value;
    }
  }

  // Returns the address at which the record ends.
  Address take_length() {
    const auto length = take<std::uint32_t>();
    return at + length;
  }

  Address at;
};

// The size of a pointer in this encoding, or 0 if its size varies.
std::size_t pointer_bytes(std::uint8_t encoding) {
  constexpr std::size_t kBytes[] = {8, 0, 2, 4, 8, 0, 0, 0};
  return kBytes[encoding & 7];
}

// Runs the instructions that describe a function's frame, up to one return address in it.
class Interpreter {
 public:
  Interpreter(Address function, Address return_address)
      : location_(function), return_address_(return_address) {}

  // False if it meets an instruction that a FrameRule cannot express.
  bool run(Reader reader, Address end) {
    while (reader.at < end && location_ < return_address_) {
      if (!step(reader)) return false;
    }
    return true;
  }

  FrameRule rule() const {
    if (state_.is_outermost) return {.kind = FrameRule::kOutermost};
    if ((state_.base != kStackPointer && state_.base != kFramePointer) ||
        state_.offset > UINT32_MAX || state_.frame_pointer_depth > UINT16_MAX) {
      return {};
    }
    return {
        static_cast<std::uint32_t>(state_.offset),
        static_cast<std::uint16_t>(state_.frame_pointer_depth),
        state_.base == kFramePointer ? FrameRule::kFromFramePointer : FrameRule::kFromStackPointer};
  }

 private:
  struct State {
    std::uint64_t base = kStackPointer;
    std::uint64_t offset = 0;
    std::uint64_t frame_pointer_depth = 0;
    bool is_outermost = false;
  };

  bool step(Reader& reader) {
    const auto byte = reader.take<std::uint8_t>();
    const unsigned operand = byte & 0x3f;
    switch (byte >= kAdvance ? byte - operand : byte) {
      case kNothing:
        return true;
      case kAdvance:
        return advance(operand);
      case kAdvance1:
        return advance(reader.take<std::uint8_t>());
      case kAdvance2:
        return advance(reader.take<std::uint16_t>());
      case kAdvance4:
        return advance(reader.take<std::uint32_t>());
      case kSaved:
        return save(operand, reader.take_leb128() * kWordBytes);
      case kRestored:
        return save(operand, 0);
      case kUndefined:
        return state_.is_outermost = reader.take_leb128() == kReturnAddress;
      case kRememberState:
        if (remembered_count_ == std::size(remembered_)) return false;
        remembered_[remembered_count_++] = state_;
        return true;
      case kRestoreState:
        if (remembered_count_ == 0) return false;
        state_ = remembered_[--remembered_count_];
        return true;
      case kDefineBaseAndOffset:
        state_.base = reader.take_leb128();
        [[fallthrough]];
      case kDefineOffset:
        state_.offset = reader.take_leb128();
        return true;
      case kDefineBase:
        state_.base = reader.take_leb128();
        return true;
      case kArgumentBytes:
        reader.take_leb128();
        return true;
      default:
        return false;
    }
  }

  bool advance(std::size_t bytes) {
    location_ += bytes;
    return true;
  }

  bool save(std::uint64_t saved, std::uint64_t depth) {
    if (saved == kFramePointer) state_.frame_pointer_depth = depth;
    return saved != kStackPointer && (saved != kReturnAddress || depth == kReturnAddressDepth);
  }

  Address location_;
  Address return_address_;
  State state_;
  State remembered_[4];
  std::size_t remembered_count_ = 0;
};

// Reads the header that a module's functions share, up to its instructions. Returns the size of an
// address in their descriptions, or 0 if the header is not of the usual kind.
std::size_t read_common_header(Reader& reader) {
  reader.take<std::uint32_t>();
  if (reader.take<std::uint8_t>() != 1) return 0;
  const std::string_view extensions = pointer_to<const char>(reader.at);
  reader.at += extensions.size() + 1;
  for (const std::uint8_t usual : {kDwarfCodeStep, kDwarfDataStep, std::uint8_t{kReturnAddress}}) {
    if (reader.take<std::uint8_t>() != usual) return 0;
  }
  if (!extensions.starts_with('z')) return 0;
  reader.take_leb128();
  std::size_t address_bytes = kWordBytes;
  for (const char extension : extensions.substr(1)) {
    if (extension != 'R' && extension != 'P' && extension != 'L') return 0;
    const std::size_t bytes = pointer_bytes(reader.take<std::uint8_t>());
    if (bytes == 0) return 0;
    if (extension == 'R') address_bytes = bytes;
    if (extension == 'P') reader.at += bytes;
  }
  return address_bytes;
}

}  // namespace

FrameRule find_frame_rule(Address return_address) {
  DescriptionBases bases{};
  // A call that never returns may be the last instruction of its function.
  Reader own{address_of(_Unwind_Find_FDE(pointer_to(return_address - 1), &bases))};
  if (own.at == 0) return {.kind = FrameRule::kOutermost};
  const Address own_end = own.take_length();
  Reader common{own.at};
  common.at -= own.take<std::uint32_t>();
  const Address common_end = common.take_length();
  const std::size_t address_bytes = read_common_header(common);
  if (address_bytes == 0) return {};
  own.at += 2 * address_bytes;  // The function's address and size.
  const std::uint64_t extension_bytes = own.take_leb128();
  own.at += extension_bytes;

  Interpreter interpreter(address_of(bases.function), return_address);
  const bool is_usual = interpreter.run(common, common_end) && interpreter.run(own, own_end);
  return is_usual ? interpreter.rule() : FrameRule{};
}

}  // namespace libauto
