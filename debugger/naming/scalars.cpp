#include "debugger/naming/scalars.h"

#include <algorithm>
#include <bit>

namespace inspector {
namespace {

// It may be in an unnamed struct, whose members Types::fields() gives as the owner's own.
std::optional<Die> find_declaration(Die owner, std::string_view name, int depth = 0) {
  constexpr int kDeepest = 8;
  for (const Die& member : children_of(owner)) {
    if (tag_of(member) != DW_TAG_member) continue;
    if (name_of(member) == name) return member;
    const std::optional<Die> type = referred_to(member, DW_AT_type);
    if (!name_of(member).empty() || !type || depth == kDeepest) continue;
    if (const auto inner = find_declaration(*type, name, depth + 1)) return inner;
  }
  return std::nullopt;
}

Value read_real(MemoryCache& memory, const Type& type, Address address) {
  std::optional<long double> number;
  if (type.size == sizeof(float)) number = memory.value<float>(address);
  if (type.size == sizeof(double)) number = memory.value<double>(address);
  if (name_of(type.die) == "long double") number = memory.value<long double>(address);
  return number ? Value{.kind = Value::Kind::kReal, .number = *number}
                : Value::unknown("cannot be read");
}

}  // namespace

Bits bits_of(const Type& owner, const Field& field) {
  if (field.type->kind != TypeKind::kScalar || owner.source == nullptr) return {};
  const std::optional<Die> member = find_declaration(owner.die, field.name);
  const std::uint64_t count = member ? number_of(*member, DW_AT_bit_size).value_or(0) : 0;
  if (count == 0) return {};
  if (const auto first = number_of(*member, DW_AT_data_bit_offset)) return {*first % 8, count};
  // Before DWARF 5, compilers count from the highest bit of a unit of storage.
  const std::uint64_t unit = 8 * number_of(*member, DW_AT_byte_size).value_or(field.type->size);
  return {unit - number_of(*member, DW_AT_bit_offset).value_or(0) - count, count};
}

Value read_scalar(MemoryCache& memory, const Type& type, Address address, Bits bits) {
  if (type.source == nullptr) return Value::unknown("has no debug info");
  const bool is_enum = tag_of(type.die) == DW_TAG_enumeration_type;
  Die number = is_enum ? referred_to(type.die, DW_AT_type).value_or(type.die) : type.die;
  dwarf_peel_type(&number, &number);
  const std::uint64_t encoding = number_of(number, DW_AT_encoding).value_or(0);
  if (encoding == DW_ATE_float) return read_real(memory, type, address);

  const std::uint64_t count = bits.count != 0 ? bits.count : 8 * type.size;
  std::array<std::uint64_t, 2> words{};
  if (count == 0 || count > 64 || bits.first >= 64 ||
      !memory.read(address,
                   std::as_writable_bytes(std::span(words)).first((bits.first + count + 7) / 8))) {
    return Value::unknown("cannot be read");
  }
  const std::uint64_t unused = 64 - count;
  const std::uint64_t high = bits.first == 0 ? 0 : words[1] << (64 - bits.first);
  const std::uint64_t raised = (words[0] >> bits.first | high) << unused;
  Value value{.kind = Value::Kind::kInteger, .number = static_cast<long double>(raised >> unused)};
  if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char) {
    value.number = static_cast<std::int64_t>(raised) >> unused;
  } else if (encoding == DW_ATE_boolean) {
    value.kind = Value::Kind::kTruth;
  } else if (encoding != DW_ATE_unsigned && encoding != DW_ATE_unsigned_char &&
             encoding != DW_ATE_UTF && !is_enum) {
    return Value::unknown("is no number");
  }
  if (!is_enum) return value;
  value.kind = Value::Kind::kEnumerator;
  for (const Die& enumerator : children_of(type.die)) {
    const std::optional<std::uint64_t> constant = number_of(enumerator, DW_AT_const_value);
    if (!constant) continue;
    value.enumerators.emplace_back(name_of(enumerator));
    if (value.text.empty() && *constant << unused == raised) value.text = name_of(enumerator);
  }
  return value;
}

std::optional<AddressRange> find_text(Types& types, Choices& choices, MemoryCache& memory,
                                      const Type& type, Address object) {
  if (const auto text = choices.text(type, object)) return text;
  if (!type.qualified_name.starts_with("std::basic_string_view<char,")) return std::nullopt;
  const auto data = find_member(types, type, {"_M_str", "__data", "__data_"});
  const auto size = find_member(types, type, {"_M_len", "__size", "__size_"});
  if (!data || !size) return std::nullopt;
  const auto start = memory.word(object + data->offset);
  const auto bytes = memory.word(object + size->offset);
  if (!start || !bytes) return std::nullopt;
  return AddressRange{*start, *start + *bytes};
}

}  // namespace inspector
