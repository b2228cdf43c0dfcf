// Shares out the reachable heap among the program's variables.
//
// Dominators alone would miss a table or a doubly linked list that sits in a global: it has many
// root slots, so no block dominates the rest. Here the slots of one variable act as one owner.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "debugger/graph/dominators.h"

namespace inspector {

using OwnerId = std::uint32_t;
inline constexpr OwnerId kSeveralOwners = ~OwnerId{0};

// A block that no block dominates, and the only owner that reaches it.
struct Holding {
  BlockId block = kNoBlock;
  OwnerId owner = kSeveralOwners;
};

struct Holdings {
  FlatArray<Holding> all;
  FlatArray<std::uint32_t> at_position;  // For each position in Dominators::order(): its holding.
};

// `owner_of_root` has an entry for each of graph.roots(). Of the roots that reach a block, only
// those of the best rank, as the dominators have it, compete to own that block.
Holdings find_holdings(const Graph& graph, const Dominators& dominators,
                       std::span<const OwnerId> owner_of_root, Progress& progress);

}  // namespace inspector
