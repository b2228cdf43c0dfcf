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

struct CensusRow {
  std::string label;
  std::string stem;  // A site's functions without their lines, which an edit may move.
  Amount amount;
  BlockId example = kNoBlock;  // The first one counted; it means something only in its own heap.
};

// Each list has the most bytes first.
struct Census {
  Amount total;
  std::vector<CensusRow> types;
  std::vector<CensusRow> sites;  // Without the blocks that have none.
  std::vector<CensusRow> paths;  // "g_editor > Editor.undo_stack > Edit*[] > Edit"
};

// The blocks must be reachable.
Census take_census(View& asked, std::span<const BlockId> blocks);
// Of all the reachable blocks, or those of one zone. A zone goes by its name here, since its number
// may differ between runs.
Census take_census(View& view, const std::optional<std::string>& zone = {});

}  // namespace inspector
