// Blocks added up by type, by allocation site and by holding path. A census holds only names and
// numbers, so two can be compared whichever runs they come from.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "debugger/graph/lasting_paths.h"
#include "debugger/naming/names.h"

namespace inspector::audit {

struct Amount {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  Amount& operator+=(const Amount& more) {
    count += more.count;
    bytes += more.bytes;
    return *this;
  }
};

struct Tally {
  std::string label;
  std::string stem;  // Of a site: what is left of it when lines move.
  Amount amount;
  BlockId example = kNoBlock;  // The first one counted; it means something only in its own heap.
};

// Each list has the most bytes first.
struct Census {
  Amount total;
  std::vector<Tally> types;
  std::vector<Tally> sites;  // Without the blocks that have none.
  std::vector<Tally> paths;  // "g_editor > Editor.undo_stack > Edit*[] > Edit"
};

// The blocks must be reachable.
Census take_census(const LastingPaths& holders, std::span<const BlockId> blocks, Names& names,
                   Progress& progress);

}  // namespace inspector::audit
