// Leads from a name that the running program holds, in a type record or in a vtable's symbol, to
// the type in the debug info.
#pragma once

#include <string>
#include <unordered_map>

#include "debugger/naming/shapes.h"

namespace inspector {

class TypesByName {
 public:
  explicit TypesByName(Types& types) : types_(types) {}

  // If the debug info has no such type, or has several, the result has the name and no fields.
  const Type& find(const std::string& name);
  // A type without fields that is shown as `name` followed by `suffix`.
  const Type& label(const std::string& name, const std::string& suffix = "");

 private:
  Types& types_;
  std::unordered_map<std::string, const Type*> found_;
  std::unordered_map<std::string, const Type*> labels_;
};

// A block that holds one `type`. If the type does not fit in it, the block gets only the name.
Shape one_of(const Type& type, AddressRange block, Evidence evidence);

// A demangled name without the function that it is local to, as debug info names the type.
std::string without_enclosing_function(std::string name);

}  // namespace inspector
