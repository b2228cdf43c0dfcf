// Finds the entries of weak tables that can never go, because the entry's value leads to its key
// and nothing else does.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "debugger/analysis/explained_path.h"

namespace inspector {

struct PinnedKeys {
  // Keys that are held through the same field of the same type.
  struct Kind {
    std::uint64_t count = 0;
    std::string last_slot;  // "Props.owner"
    ExplainedPath example;  // From a root, through the entry and its value, to the key.
  };

  std::unordered_set<Address> slots;  // The weak slots of all such keys.
  std::vector<Kind> commonest;
};

PinnedKeys find_pinned_keys(View& view, std::optional<std::uint32_t> zone);

}  // namespace inspector
