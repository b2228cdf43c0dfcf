// How one type of a language lies in a block: its name, its fields, and what those lead to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "debugger/support/address.h"

namespace inspector {

class Runtime;
struct ObjectLayout;

struct LayoutField {
  std::uint64_t offset = 0;
  std::string name;
  // Set if the field leads to a block that cannot tell its own type, such as an array's storage.
  const ObjectLayout* target = nullptr;
};

struct ObjectLayout {
  // What a block is to the container that it belongs to, if there is one.
  enum class Part : std::uint8_t {
    kNone,
    kLinks,    // It only leads on to the elements, so the text of a path may leave it out.
    kStorage,  // It holds elements.
  };

  std::string name;
  std::string scope;               // A package, which a rule may write before the name with "::".
  std::vector<std::string> bases;  // A rule about one of these types counts this type too.
  std::uint64_t least_bytes = kWordBytes;
  Part part = Part::kNone;
  // Some blocks of the type may go unrecognised, so an audit must count on there being more.
  bool is_inferred = false;
  // The program's debug info describes the same type, and may tell what its fields point to.
  bool is_in_debug_info = false;

  std::vector<LayoutField> fields;
  // If `element_bytes` is not 0, elements fill the block from `elements_at` on.
  std::uint64_t elements_at = 0;
  std::uint64_t element_bytes = 0;
  std::vector<LayoutField> element_fields;

  Runtime* runtime = nullptr;  // Runtime::add() sets it.

  std::string qualified_name() const { return scope.empty() ? name : scope + "::" + name; }
  // "next", "[3]", "[3].key"; empty if no field is there.
  std::string name_at(std::uint64_t offset) const;
  // Whether any field has a target.
  bool types_others() const;
};

}  // namespace inspector
