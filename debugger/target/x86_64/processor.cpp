#include "debugger/target/x86_64/processor.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <string>

#include "libauto/format/threads.h"

namespace inspector {
namespace {

static_assert(kRedZoneBytes == libauto::format::kRedZoneBytes);

constexpr std::string_view kThreadPointer = "fs_base";

// By DWARF number.
constexpr std::array<std::string_view, dwarf_register::kGeneralCount> kGeneralNames = {
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
constexpr unsigned kNumberOfXmm0 = 17;
constexpr unsigned kNumberOfXmm16 = 67;

}  // namespace

std::optional<Address> find_stack_pointer(std::span<const Register> registers) {
  return find_register(registers, kGeneralNames[dwarf_register::kStackPointer]);
}

std::optional<Address> find_program_counter(std::span<const Register> registers) {
  return find_register(registers, kGeneralNames[dwarf_register::kReturnAddress]);
}

std::optional<Address> find_thread_pointer(std::span<const Register> registers) {
  return find_register(registers, kThreadPointer);
}

Register thread_pointer_register(Address value) { return {std::string(kThreadPointer), {value}}; }

std::vector<Register> named_registers(const libauto::format::SavedRegisters& saved) {
  return {{"rbx", {saved.rbx}}, {"rbp", {saved.rbp}}, {"rsp", {saved.rsp}}, {"r12", {saved.r12}},
          {"r13", {saved.r13}}, {"r14", {saved.r14}}, {"r15", {saved.r15}}, {"rip", {saved.rip}}};
}

Address& stack_pointer_in(libauto::format::SavedRegisters& saved) { return saved.rsp; }

std::optional<Address> find_leaf_return_address(const Target& target, const Thread& thread) {
  return target.read_value<Address>(find_stack_pointer(thread.registers).value_or(0));
}

std::optional<unsigned> register_number(std::string_view name) {
  for (unsigned number = 0; number < kGeneralNames.size(); ++number) {
    if (name == kGeneralNames[number]) return number;
  }
  constexpr std::size_t kPrefix = 3;
  if (name.size() <= kPrefix || name.substr(1, 2) != "mm") return std::nullopt;
  unsigned index = 0;
  if (std::from_chars(name.data() + kPrefix, name.data() + name.size(), index).ec != std::errc()) {
    return std::nullopt;
  }
  return index < 16 ? kNumberOfXmm0 + index : kNumberOfXmm16 + index - 16;
}

// rbx, rbp, and r12 to r15.
bool is_kept_across_calls(std::uint64_t register_number) {
  return register_number == 3 || register_number == 6 ||
         (register_number >= 12 && register_number <= 15);
}

std::optional<std::uint32_t> constant_returned_by(const Target& target, Address function) {
  constexpr std::uint8_t kMoveToEax = 0xb8;
  const auto code = target.read_value<std::array<std::uint8_t, 16>>(function);
  if (!code) return std::nullopt;
  std::uint32_t constant = 0;
  const auto last = code->end() - sizeof constant;
  const auto move = std::find(code->begin(), last, kMoveToEax);
  if (move == last) return std::nullopt;
  std::memcpy(&constant, &move[1], sizeof constant);
  return constant;
}

std::optional<Address> variable_returned_by(const Target& target, Address function) {
  constexpr std::uint32_t kEndBranch = 0xfa1e0ff3;
  constexpr std::uint16_t kLoadEaxRelative = 0x058b;
  constexpr std::uint8_t kReturn = 0xc3;
  const Address load =
      function + (target.read_value<std::uint32_t>(function) == kEndBranch ? 4 : 0);
  const Address next = load + 6;
  const auto distance = target.read_value<std::int32_t>(load + 2);
  if (!distance || target.read_value<std::uint16_t>(load) != kLoadEaxRelative ||
      target.read_value<std::uint8_t>(next) != kReturn) {
    return std::nullopt;
  }
  return next + *distance;
}

std::vector<Address> find_address_operands(std::span<const std::byte> code, Address start) {
  std::vector<Address> found;
  std::int32_t operand = 0;
  for (std::size_t end = sizeof operand; end <= code.size(); ++end) {
    std::memcpy(&operand, &code[end - sizeof operand], sizeof operand);
    const auto value = static_cast<Address>(operand);
    // A comparison with a small constant has that constant's byte after the address.
    found.insert(found.end(), {value, start + end + value, start + end + 1 + value});
  }
  return found;
}

}  // namespace inspector
