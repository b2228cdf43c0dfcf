// Blocks added up by type, by allocation site and by holding path. A census holds only names and
// numbers, so two can be compared whichever runs they come from.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/analysis/totals.h"

namespace inspector {

struct OwnedMalloc;

struct CensusRow {
  std::string label;
  std::string stem;  // A site's functions without their lines, which an edit may move.
  Amount amount;
  // For a path, the first of its blocks that was given. It means something only in its own heap.
  BlockId example = kNoBlock;
  std::uint64_t malloc_bytes = 0;  // That the blocks own, if the census was given those.
};

// Each list has the most bytes first.
struct Census {
  Amount total;
  std::uint64_t malloc_bytes = 0;
  std::vector<CensusRow> types;
  std::vector<CensusRow> sites;  // Without the blocks that have none.
  std::vector<CensusRow> paths;  // "g_editor > Editor.undo_stack > Edit*[] > Edit"
};

// The blocks must be reachable.
Census take_census(View& asked, std::span<const BlockId> blocks,
                   const OwnedMalloc* owned = nullptr);
// Of all the reachable blocks, or those of one zone. A zone goes by its name here, since its number
// may differ between runs.
Census take_census(View& view, const std::optional<std::string>& zone = {},
                   const OwnedMalloc* owned = nullptr);

}  // namespace inspector
