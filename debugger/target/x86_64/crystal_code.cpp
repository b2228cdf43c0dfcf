#include "debugger/target/x86_64/crystal_code.h"

#include <array>

#include "debugger/target/elf_image.h"

namespace inspector {

std::vector<CodeEvent> find_code_events(std::span<const std::byte> code, Address start,
                                        AddressRange module) {
  using enum CodeEvent::Kind;
  constexpr std::uint8_t kCallRelative = 0xe8, kMoveToEdi = 0xbf, kMoveToMemory = 0xc7;
  constexpr std::uint32_t kAddByteToRdi = 0xc78348, kAddToRdi = 0xc78148;
  constexpr std::uint8_t kWidePrefix = 0x48, kPrefixMask = 0xfe;
  constexpr std::uint32_t kLargestConstant = 1 << 20;
  std::vector<CodeEvent> events;
  const auto byte = [&](std::size_t at) { return value_at<std::uint8_t>(code, at).value_or(0); };
  const auto half = [&](std::size_t at) { return value_at<std::uint32_t>(code, at).value_or(~0U); };
  for (std::size_t at = 0; at < code.size();) {
    const auto take = [&](CodeEvent::Kind kind, std::uint64_t operand, std::size_t length) {
      events.push_back({kind, operand});
      at += length;
    };
    const Address callee = start + at + 5 + static_cast<std::int32_t>(half(at + 1));
    // Of the eight forms without a displacement, 4 has an index and 5 is relative to the code.
    const bool is_plain_register = byte(at + 1) < 8 && byte(at + 1) != 4 && byte(at + 1) != 5;
    if (byte(at) == kCallRelative && module.contains(callee)) {
      take(kCall, callee, 5);
    } else if (byte(at) == kMoveToEdi && half(at + 1) < kLargestConstant) {
      take(kFirstArgument, half(at + 1), 5);
    } else if ((half(at) & 0xffffff) == kAddByteToRdi) {
      take(kFirstArgument, byte(at + 3), 4);  // A size is computed by adding it to zero.
    } else if ((half(at) & 0xffffff) == kAddToRdi && half(at + 3) < kLargestConstant) {
      take(kFirstArgument, half(at + 3), 7);
    } else if (byte(at) == kMoveToMemory && is_plain_register && half(at + 2) < kLargestConstant) {
      take(kStore, half(at + 2), 6);
    } else if ((byte(at) & kPrefixMask) == kWidePrefix && byte(at + 1) == kMoveToMemory) {
      at += 2;  // The same move of 64 bits is no such store.
    } else {
      ++at;
    }
  }
  return events;
}

std::vector<Register> registers_of_fiber(const Target& target, Address stack_pointer) {
  constexpr std::array kPushed = {"r15", "r14", "r13", "r12", "rbp", "rbx", "rdi", "rip"};
  const auto words = target.read_value<std::array<std::uint64_t, kPushed.size()>>(stack_pointer);
  if (!words) return {};
  std::vector<Register> registers = {{"rsp", {stack_pointer + sizeof *words}}};
  for (std::size_t i = 0; i < kPushed.size(); ++i) registers.push_back({kPushed[i], {(*words)[i]}});
  --registers.back().words[0];  // The return address is just after the call.
  return registers;
}

}  // namespace inspector
