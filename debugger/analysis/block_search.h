// Counts the blocks that meet a condition, and finds the first few of them in some order.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

#include "debugger/analysis/totals.h"

namespace inspector {

enum class BlockOrder : std::uint8_t { kAddress, kSize, kRetainedBytes, kRetainCount };

struct FoundBlocks {
  Amount amount;               // Of all that meet the condition.
  std::vector<BlockId> first;  // By address, or else the largest first.
};

FoundBlocks find_blocks(View& view, const std::function<bool(BlockId, const Block&)>& is_wanted,
                        BlockOrder order, std::uint64_t limit);

std::set<BlockId> large_blocks_in_associations(Session& session);

}  // namespace inspector
