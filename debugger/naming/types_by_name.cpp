#include "debugger/naming/types_by_name.h"

#include <vector>

#include "debugger/symbols/source_names.h"

namespace inspector {

const Type& TypesByName::find(const std::string& name) {
  if (const auto known = found_.find(name); known != found_.end()) return *known->second;
  const std::string plain = without_enclosing_function(name);
  const std::vector<const Type*> types = types_.named(plain);
  return *(found_[name] = types.size() == 1 ? types.front() : &label(plain));
}

const Type& TypesByName::label(const std::string& name, const std::string& suffix) {
  const Type*& type = labels_[name + suffix];
  if (type == nullptr) {
    type = &types_.add({.kind = TypeKind::kStruct,
                        .name = short_type_name(name) + suffix,
                        .qualified_name = normal_type_name(name),
                        .is_declared_only = true});
  }
  return *type;
}

Shape one_of(const Type& type, AddressRange block, Evidence evidence) {
  if (type.size == 0 || type.size > block.size()) return {.label = &type, .evidence = evidence};
  return {.element = &type, .evidence = evidence};
}

std::string without_enclosing_function(std::string name) {
  name = normal_type_name(name);
  if (name.starts_with("main::")) return name.substr(name.find(':') + 2);
  const std::size_t end = name.rfind(")::", name.find('<'));
  return end != std::string::npos ? name.substr(end + 3) : name;
}

}  // namespace inspector
