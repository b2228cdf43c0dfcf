#include "debugger/runtimes/layout.h"

#include <fmt/core.h>

#include <algorithm>

namespace inspector {

std::string ObjectLayout::name_at(std::uint64_t offset) const {
  if (element_bytes == 0 || offset < elements_at) {
    const auto field = std::ranges::find(fields, offset, &LayoutField::offset);
    return field != fields.end() ? field->name : "";
  }
  offset -= elements_at;
  const std::string index = fmt::format("[{}]", offset / element_bytes);
  const auto field =
      std::ranges::find(element_fields, offset % element_bytes, &LayoutField::offset);
  if (field == element_fields.end() || field->name.empty()) return index;
  return index + (field->name.starts_with('[') ? "" : ".") + field->name;
}

bool ObjectLayout::types_others() const {
  const auto has_target = [](const LayoutField& field) { return field.target != nullptr; };
  return std::ranges::any_of(fields, has_target) || std::ranges::any_of(element_fields, has_target);
}

}  // namespace inspector
