// Lists of the slots that refer to a block, wherever they are: in a block, a root or elsewhere.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/explained_path.h"

namespace inspector {

class Namer;
class View;

struct ListedSlot {
  Address slot = 0;  // 0 for what has no address: a register, a retain count, an association.
  Address value = 0;
  Address target = 0;  // The start of the block that it points into.
  bool weak = false;
  bool in_garbage = false;
  // One of these three says where it is.
  std::optional<RootLabel> root;
  std::optional<BlockLabel> holder;
  std::string place;
  SlotLabel label;                     // Within `holder`.
  std::shared_ptr<const Owner> owner;  // Of `root`, if its slot is in a block or in malloc memory.
};

ListedSlot list_slot(Session& session, Namer& namer, const WeakSlot& slot);

// Counts what a list leaves out, so that a few lines can stand for thousands. A key is written
// after its count: "in Edit .document".
using Tally = std::map<std::string, std::uint64_t>;

// Calls visit(reference) for each strong slot in a block that points into `target`.
void for_each_referrer(View& view, BlockId target,
                       const std::function<void(const Reference&)>& visit);

struct ReferenceOptions {
  bool outwards = false;  // List the block's own slots, not those that refer to it.
  std::uint64_t limit = 0;
  // Also tally the slots past the limit, and on a small heap mark those that are in garbage.
  bool wants_remarks = false;
};

struct References {
  std::uint64_t count = 0;
  std::uint64_t weak_count = 0;
  std::vector<ListedSlot> slots;    // Roots first, then slots in blocks, then weak slots.
  std::vector<BlockLabel> targets;  // With `outwards`, one for each of `slots`.
  Tally rest;
};

References find_references(View& view, Namer& namer, BlockId block,
                           const ReferenceOptions& options);
// The fewest slots to clear so that no root reaches the block.
References find_slots_to_clear(View& view, Namer& namer, BlockId block, std::uint64_t limit);

}  // namespace inspector
