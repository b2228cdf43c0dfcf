// Evaluates DWARF expressions: where a variable is, and where a frame saved a register.
#pragma once

#include <elfutils/libdw.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "debugger/target/target.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {

struct Place {
  enum class Kind : std::uint8_t { kNowhere, kMemory, kRegister, kValue };
  Kind kind = Kind::kNowhere;
  std::uint64_t where = 0;  // An address, a register's number, or the value itself.

  bool operator==(const Place&) const = default;
};

struct Piece {
  Place place;
  std::uint64_t offset = 0;  // In the variable.
  std::uint64_t size = 0;    // 0 if this is all of it.
};

using RegisterValues = std::array<std::optional<std::uint64_t>, dwarf_register::kGeneralCount>;

struct ExpressionContext {
  const Target& target;
  const RegisterValues* registers = nullptr;
  std::optional<Address> frame_address;  // The canonical frame address.
  std::optional<Address> frame_base;
  std::optional<Address> object;  // For a member's location: the address of the whole object.
};

// A piece that cannot be evaluated is nowhere.
std::vector<Piece> evaluate_location(std::span<const Dwarf_Op> operations,
                                     const ExpressionContext& context);
// For an expression that computes an address or names a register that holds one.
std::optional<Address> evaluate_address(std::span<const Dwarf_Op> operations,
                                        const ExpressionContext& context);

}  // namespace inspector
