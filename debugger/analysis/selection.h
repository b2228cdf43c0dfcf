// Says which blocks a rule is about.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace inspector {

// A block must meet every condition that is set.
struct Selection {
  std::string type;          // Qualified; derived classes count.
  std::string site;          // A function, a file or "file:line" in the allocation's call stack.
  std::string held_through;  // A global, or "Type::field".
  bool retained = false;
  bool tracked = false;
  std::vector<std::string> where;  // Each is a FieldCondition. There is a `type` if there are any.

  bool chooses_all() const {
    return type.empty() && site.empty() && held_through.empty() && !retained && !tracked;
  }
};

// A known leak. With `held_through` it covers only the blocks that nothing else holds.
struct Allowance {
  int line = 0;
  std::string reason;
  Selection selection;
  std::vector<std::string> rules;          // Empty for all.
  std::optional<std::uint64_t> max_count;  // It covers no more blocks than this.
};

}  // namespace inspector
