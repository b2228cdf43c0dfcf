// What lies at an offset in a type: the field's name, whether it is a pointer, and to what.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "debugger/naming/containers.h"
#include "debugger/naming/names.h"
#include "debugger/symbols/types.h"

namespace inspector {

// Offsets past a type's size are in its flexible member, if it has one.
class Slots {
 public:
  explicit Slots(Types& types) : types_(types), containers_(types) {}

  SlotName name(const Type& type, std::uint64_t offset);
  Link link(const Type& type, std::uint64_t offset);
  bool is_node(const Type& type) const { return containers_.is_node(type); }

 private:
  // What has been learnt so far on the way from a type down to the member at one offset.
  struct Descent {
    bool wants_name = false;
    SlotName name;
    Link link;
    // The innermost member so far, even if it is left out of the name.
    std::string_view member;
    // The public library class that the search is inside: `std::map`.
    const Type* container = nullptr;
    const Type* core = nullptr;
  };
  struct Position {
    std::uint64_t offset = 0;
    bool is_last = true;  // No member follows, so an array here may extend to the end of the block.
    int depth = 0;
  };

  // Each returns false if no member is there.
  bool descend(const Type& declared, Position at, Descent& descent);
  bool enter_array(const Type& array, Position at, Descent& descent);
  bool enter_struct(const Type& type, Position at, Descent& descent);
  bool enter_union(const Type& type, Position at, Descent& descent);
  bool enter_field(const Type& owner, const Field& field, Position at, Descent& descent);
  void reach_pointer(const Type& pointer, Descent& descent);

  Types& types_;
  Containers containers_;
  std::unordered_map<const Type*, std::vector<std::optional<Link>>> links_;  // By word.
  const Type* last_type_ = nullptr;
  std::vector<std::optional<Link>>* last_links_ = nullptr;
};

}  // namespace inspector
