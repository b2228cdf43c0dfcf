#include "debugger/symbols/expression.h"

#include <dwarf.h>

namespace inspector {
namespace {

using Value = std::optional<std::uint64_t>;

Value register_value(const ExpressionContext& context, std::uint64_t number) {
  if (context.registers == nullptr || number >= context.registers->size()) return std::nullopt;
  return (*context.registers)[number];
}

Value plus(Value value, std::uint64_t addend) { return value ? Value(*value + addend) : value; }

Value combine(unsigned atom, std::uint64_t left, std::uint64_t right) {
  constexpr std::uint64_t kBits = 64;
  switch (atom) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_xor:
      return left ^ right;
    case DW_OP_shl:
      return right < kBits ? left << right : 0;
    case DW_OP_shr:
      return right < kBits ? left >> right : 0;
    case DW_OP_ge:  // The unwinding rule of every PLT entry uses this.
      return static_cast<std::int64_t>(left) >= static_cast<std::int64_t>(right) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

// Applies one operation, and returns what it pushes.
Value apply(const Dwarf_Op& operation, std::vector<std::uint64_t>& stack,
            const ExpressionContext& context) {
  const unsigned atom = operation.atom;
  if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return atom - DW_OP_lit0;
  if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return operation.number;
  if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
    return plus(register_value(context, atom - DW_OP_breg0), operation.number);
  }
  if (atom == DW_OP_bregx)
    return plus(register_value(context, operation.number), operation.number2);
  if (atom == DW_OP_fbreg) return plus(context.frame_base, operation.number);
  if (atom == DW_OP_call_frame_cfa) return context.frame_address;

  if (stack.empty()) return std::nullopt;
  const std::uint64_t top = stack.back();
  if (atom == DW_OP_dup) return top;
  stack.pop_back();
  if (atom == DW_OP_plus_uconst) return top + operation.number;
  if (atom == DW_OP_neg) return -top;
  if (atom == DW_OP_not) return ~top;
  if (atom == DW_OP_deref) return context.target.read_value<std::uint64_t>(top);

  if (stack.empty()) return std::nullopt;
  const std::uint64_t left = stack.back();
  stack.pop_back();
  return combine(atom, left, top);
}

Place evaluate_piece(std::span<const Dwarf_Op> operations, const ExpressionContext& context) {
  std::vector<std::uint64_t> stack;
  if (context.object) stack.push_back(*context.object);
  for (const Dwarf_Op& operation : operations) {
    const unsigned atom = operation.atom;
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31) {
      return {Place::Kind::kRegister, atom - DW_OP_reg0};
    }
    if (atom == DW_OP_regx) return {Place::Kind::kRegister, operation.number};
    if (atom == DW_OP_stack_value && !stack.empty()) return {Place::Kind::kValue, stack.back()};
    const Value pushed = apply(operation, stack, context);
    if (!pushed) return {};
    stack.push_back(*pushed);
  }
  return stack.empty() ? Place() : Place{Place::Kind::kMemory, stack.back()};
}

}  // namespace

std::vector<Piece> evaluate_location(std::span<const Dwarf_Op> operations,
                                     const ExpressionContext& context) {
  std::vector<Piece> pieces;
  std::uint64_t bit_offset = 0;
  std::size_t first = 0;
  for (std::size_t index = 0; index < operations.size(); ++index) {
    const Dwarf_Op& operation = operations[index];
    if (operation.atom != DW_OP_piece && operation.atom != DW_OP_bit_piece) continue;
    const bool in_bytes = operation.atom == DW_OP_piece;
    if (in_bytes && operation.number != 0) {
      const Place place = evaluate_piece(operations.subspan(first, index - first), context);
      pieces.push_back({place, bit_offset / 8, operation.number});
    }
    bit_offset += in_bytes ? operation.number * 8 : operation.number;
    first = index + 1;
  }
  if (first == 0) pieces.push_back({evaluate_piece(operations, context)});
  return pieces;
}

std::optional<Address> evaluate_address(std::span<const Dwarf_Op> operations,
                                        const ExpressionContext& context) {
  const Place place = evaluate_piece(operations, context);
  if (place.kind == Place::Kind::kNowhere) return std::nullopt;
  return place.kind == Place::Kind::kRegister ? register_value(context, place.where) : place.where;
}

}  // namespace inspector
