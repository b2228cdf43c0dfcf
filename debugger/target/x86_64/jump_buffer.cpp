#include "debugger/target/x86_64/jump_buffer.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

// A jmp_buf starts with rbx, rbp, r12 to r15, the stack pointer and the return address. glibc
// scrambles rbp and the last two: it XORs them with the process's pointer guard, and rotates left.
constexpr std::size_t kStackPointerWord = 6;
constexpr std::size_t kUnscrambledWords[] = {0, 2, 3, 4, 5};
constexpr int kRotation = 17;
constexpr std::uint64_t kGuardOffset = 0x30;  // From any thread's thread pointer.

std::optional<std::uint64_t> read_pointer_guard(const Target& target) {
  for (const Thread& thread : target.threads()) {
    const std::optional<Address> descriptor = find_thread_pointer(thread.registers);
    std::uint64_t guard = 0;
    const auto bytes = std::as_writable_bytes(std::span(&guard, 1));
    if (descriptor && target.read_optional(*descriptor + kGuardOffset, bytes) == bytes.size() &&
        guard != 0)
      return guard;
  }
  return std::nullopt;
}

bool is_in_region(const Target& target, Address address, bool Region::*right) {
  return std::ranges::any_of(target.regions(), [&](const Region& region) {
    return region.*right && region.range.contains(address);
  });
}

}  // namespace

bool is_in_jump_buffer(const Target& target, Address slot) {
  std::uint64_t words[kStackPointerWord + 2] = {};
  const std::size_t count =
      target.read_optional(slot, std::as_writable_bytes(std::span(words))) / kWordBytes;
  return std::ranges::any_of(kUnscrambledWords, [&](std::size_t own_word) {
    const std::size_t at = kStackPointerWord - own_word;
    if (at + 1 >= count) return false;
    const std::uint64_t stack = std::rotr(words[at], kRotation);
    const std::uint64_t code = std::rotr(words[at + 1], kRotation);
    // Both addresses have zeros in their top bits, so both words have the guard's bits there. That
    // rules out most other data before the guard is read.
    if (stack == code || (stack ^ code) >> (64 - kRotation) != 0) return false;
    const std::optional<std::uint64_t> guard = read_pointer_guard(target);
    return guard && is_in_region(target, code ^ *guard, &Region::executable) &&
           is_in_region(target, stack ^ *guard, &Region::writable);
  });
}

}  // namespace inspector
