// Finds the way to a root slot that lies in a block or in malloc memory: from the variable that
// owns it, round the cycle that it is on, or from the garbage or the lost memory that has it.
#pragma once

#include <optional>

#include "debugger/analysis/view.h"
#include "debugger/graph/owner_kind.h"

namespace inspector {

// Its ids are the overlay's.
struct WayToSlot {
  OwnerKind kind = OwnerKind::kVariable;
  Path path;       // To the node that has the slot. It may have no root.
  Reference slot;  // The root, as a reference from that node.
  bool is_on_cycle = false;
};

// Nothing if the root is a variable itself, or if it is not known what memory it lies in.
std::optional<WayToSlot> find_way_to_slot(View& view, const Root& root);

// A path through an overlay may pass several inner roots. This leaves in `path` the part from the
// last of them on, which is the path that the collector sees, and returns the part before it.
std::optional<WayToSlot> split_at_last_root(View& overlay, Path& path);

// The way from a dead block to a node that no root reaches, if there is such a block.
std::optional<Path> find_way_from_garbage(View& overlay, const RootSearch& search);

}  // namespace inspector
