#include "debugger/runtimes/crystal/types.h"

#include <fmt/core.h>

#include "debugger/symbols/debug_info.h"

namespace inspector::crystal {
namespace {

constexpr int kDeepest = 16;  // Damaged debug info can make a struct contain itself.
constexpr std::uint64_t kMostFields = 4096;

// "String, Session" for "Hash(String, Session)" and "Hash"; empty for another type.
std::string arguments_of(std::string_view type, std::string_view generic) {
  if (!type.starts_with(generic) || !type.substr(generic.size()).starts_with('(') ||
      !type.ends_with(')')) {
    return {};
  }
  return std::string(type.substr(generic.size() + 1, type.size() - generic.size() - 2));
}

std::uint64_t size_of(Die type) {
  // The debug info says that a proc is empty. It has its code and its closure.
  if (name_of(type).starts_with("Proc(")) return 2 * kWordBytes;
  Dwarf_Word bytes = 0;
  return dwarf_aggregate_size(&type, &bytes) == 0 ? bytes : 0;
}

}  // namespace

Types::Types(Runtime& runtime, DebugInfo* source) : runtime_(runtime) {
  if (source == nullptr) return;
  for (const auto& [key, dies] : source->types()) {
    for (Die die : dies) {
      // Where a class refers to itself, the compiler puts an empty struct of the same name.
      if (tag_of(die) == DW_TAG_structure_type && dwarf_haschildren(&die) > 0) {
        structs_.emplace(name_of(die), die);
      }
    }
  }
}

bool Types::is_of_entries(const ObjectLayout& layout) {
  return layout.name.starts_with("Pointer(Hash::Entry(") && layout.element_bytes != 0;
}

const ObjectLayout* Types::buffer_of(const std::string& element, std::optional<Die> described) {
  if (element.empty() || element == "Void") return nullptr;
  if (const auto known = buffers_.find(element); known != buffers_.end()) return known->second;
  ObjectLayout& layout = runtime_.add({.name = fmt::format("Pointer({})", element),
                                       .least_bytes = 1,
                                       .part = ObjectLayout::Part::kStorage});
  buffers_[element] = &layout;
  if (!described) return &layout;
  if (const auto whole = structs_.find(element);
      whole != structs_.end() && tag_of(*described) == DW_TAG_structure_type) {
    described = whole->second;
  }
  std::vector<LayoutField> fields;
  add_fields(*described, 0, "", 0, fields);
  layout.element_fields = std::move(fields);
  if (!layout.element_fields.empty()) layout.element_bytes = size_of(*described);
  return &layout;
}

void Types::add_members(Die type, std::uint64_t offset, const std::string& prefix, int depth,
                        std::vector<LayoutField>& fields) {
  for (const Die member : children_of(type)) {
    const std::optional<Die> own_type = referred_to(member, DW_AT_type);
    if (tag_of(member) != DW_TAG_member || !own_type) continue;
    const std::string name(name_of(member));
    // The elements of a tuple are called "[0]" and so on.
    add_fields(*own_type, offset + number_of(member, DW_AT_data_member_location).value_or(0),
               prefix + (prefix.empty() || name.starts_with('[') ? "" : ".") + name, depth + 1,
               fields);
  }
}

// Adds a field for each word of a value that may hold a pointer.
void Types::add_fields(Die type, std::uint64_t offset, const std::string& name, int depth,
                       std::vector<LayoutField>& fields) {
  if (depth > kDeepest || fields.size() > kMostFields) return;
  const std::string_view type_name = name_of(type);
  const std::optional<Die> inner = referred_to(type, DW_AT_type);
  if (tag_of(type) == DW_TAG_pointer_type) {
    fields.push_back({offset, name, buffer_of(arguments_of(type_name, "Pointer"), inner)});
  } else if (type_name.starts_with("Proc(")) {
    fields.push_back({offset + kWordBytes, name});
  } else if (type_name.starts_with('(') || tag_of(type) == DW_TAG_array_type) {
    // Which member of a union is in use depends on its value, so all its words get the one name.
    for (std::uint64_t at = 0; at < std::min(size_of(type), kMostFields); at += kWordBytes) {
      fields.push_back({offset + at, name});
    }
  } else if (tag_of(type) == DW_TAG_structure_type) {
    add_members(type, offset, name, depth, fields);
  }
}

// These offsets have been the same from Crystal 1.0 to 1.14. The size of the class confirms them.
void Types::add_container_fields(ObjectLayout& layout) {
  const auto add = [&](std::uint64_t bytes, std::uint64_t offset, const char* name,
                       const std::string& element) {
    if (layout.least_bytes == bytes)
      layout.fields.push_back({offset, name, buffer_of(element, {})});
  };
  for (const char* generic : {"Array", "Deque"}) {
    const std::string element = arguments_of(layout.name, generic);
    if (!element.empty()) add(24, 16, "buffer", element);
  }
  if (const std::string both = arguments_of(layout.name, "Hash"); !both.empty()) {
    add(56, 8, "entries", fmt::format("Hash::Entry({})", both));
    add(56, 16, "indices", "UInt8");
  }
}

const ObjectLayout& Types::add_class(const Class& found, const std::set<std::string>& ancestors) {
  ObjectLayout layout{.name = found.name,
                      .bases = {ancestors.begin(), ancestors.end()},
                      .least_bytes = found.bytes};
  const auto described = structs_.find(found.name);
  if (described != structs_.end() && size_of(described->second) == found.bytes) {
    add_members(described->second, 0, "", 0, layout.fields);
  } else {
    add_container_fields(layout);
  }
  return runtime_.add(std::move(layout));
}

}  // namespace inspector::crystal
