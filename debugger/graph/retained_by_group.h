// What a set of blocks keeps alive: all that would be freed if every one of them were, themselves
// included. That may be more than their dominator trees hold, since two may share a third.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "debugger/graph/amounts.h"
#include "debugger/graph/paths.h"

namespace inspector {

inline constexpr std::uint32_t kInNoGroup = ~std::uint32_t{0};

// What each of `groups` retains. `group_of` has a small number or kInNoGroup for every
// block, but not for chunks. `paths` is the graph's, without ranks. It searches the graph once for
// every 63 groups that may retain much.
std::vector<Retained> retained_by_group(const Graph& graph, const Reachability& paths,
                                        std::span<const std::uint32_t> group_of,
                                        std::span<const std::uint32_t> groups, Progress& progress);

}  // namespace inspector
