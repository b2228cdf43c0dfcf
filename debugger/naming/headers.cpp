#include "debugger/naming/headers.h"

#include <algorithm>
#include <set>

#include "debugger/naming/rounding.h"
#include "debugger/symbols/debug_info.h"

namespace inspector {

// An allocator that has a header often has a guard word after the object too.
Headers::Headers(Types& types, const Heap& heap)
    : types_(types), most_spare_bytes_(kWordBytes + heap.capabilities().most_extra_bytes) {}

bool Headers::is_object(const Type& type, std::uint64_t offset, std::uint64_t block_bytes) {
  const std::uint64_t end = offset + type.size;
  if (offset > kLargestHeaderBytes || offset % kWordBytes != 0 || !type.is_aggregate() ||
      type.source == nullptr || type.size == 0) {
    return false;
  }
  if (end > block_bytes ||
      !could_be_rounding(std::min(end + most_spare_bytes_, block_bytes), block_bytes)) {
    return false;
  }
  const std::tuple question(type.identity, offset, block_bytes);
  if (const auto known = answers_.find(question); known != answers_.end()) return known->second;
  const StructsBySize& structs = structs_by_size(*type.source);
  return answers_[question] = std::none_of(
             structs.lower_bound(end), structs.upper_bound(block_bytes), [&](const auto& entry) {
               return has_part(types_.of(*type.source, entry.second), type, offset);
             });
}

bool Headers::has_part(const Type& whole, const Type& part, std::uint64_t offset, int depth) {
  constexpr int kMaxDepth = 32;  // Damaged DWARF can make a struct contain itself.
  if (offset == 0) return types_.starts_with(whole, part);
  if (depth > kMaxDepth || offset >= whole.size) return false;
  if (whole.kind == TypeKind::kArray) {
    const Type& element = types_.defined(*whole.target);
    return element.size != 0 && has_part(element, part, offset % element.size, depth + 1);
  }
  const std::vector<Field>& fields = types_.fields(whole);
  return std::any_of(fields.begin(), fields.end(), [&](const Field& field) {
    return field.offset <= offset &&
           has_part(types_.defined(*field.type), part, offset - field.offset, depth + 1);
  });
}

const Headers::StructsBySize& Headers::structs_by_size(DebugInfo& source) {
  if (const auto known = structs_.find(&source); known != structs_.end()) return known->second;
  StructsBySize by_size;
  for (const auto& [name, dies] : source.types()) {
    // Each unit has its own copy of a struct, and one is enough.
    std::set<std::tuple<std::string_view, std::uint64_t, std::uint64_t>> seen;
    for (Die die : dies) {
      if (dwarf_peel_type(&die, &die) != 0 || !is_aggregate_tag(tag_of(die))) continue;
      const std::uint64_t size = number_of(die, DW_AT_byte_size).value_or(0);
      const std::uint64_t line = number_of(die, DW_AT_decl_line).value_or(0);
      if (seen.emplace(name_of(die), size, line).second) by_size.emplace(size, die);
    }
  }
  return structs_[&source] = std::move(by_size);
}

}  // namespace inspector
