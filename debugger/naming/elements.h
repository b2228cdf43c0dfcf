// Finds the elements of arrays, of the standard containers and of ours, in their own order.
#pragma once

#include <optional>
#include <vector>

#include "debugger/naming/slots.h"

namespace inspector {

struct Elements {
  const Type* type = nullptr;
  bool is_map = false;
  std::uint64_t count = 0;
  std::vector<Address> first;
};

// Nothing for any other type, and for a container that makes no sense, as in the middle of a
// change.
std::optional<Elements> find_elements(Types& types, Slots& slots, MemoryCache& memory,
                                      const Type& type, Address object, std::uint64_t most);
// The same for `count` elements side by side.
Elements run_of(const Type& element, Address first, std::uint64_t count, std::uint64_t most);

}  // namespace inspector
