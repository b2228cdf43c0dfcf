// What the Python objects ask a session, block by block. Answers are JSON with the commands' keys,
// which keeps the slow-to-compile bindings small and every name valid text.
#pragma once

#include <cstdint>
#include <string>

#include "debugger/analysis/view.h"

namespace inspector {

// source, collector, block_count, warnings, blind_spots, unreadable_registers
std::string heap_summary(Session& session);

// Rows of [id, address, size] for the blocks from `first` to before `end`; of any type if `type` is
// empty.
std::string list_blocks(Session& session, BlockId first, BlockId end, const std::string& type);
// The row of the block that covers an address, or else a string that says what is there.
std::string find_block(Session& session, Address address);

// zone, retain_count, is_young, is_large, local_to
std::string block_facts(Session& session, BlockId block);
// name, qualified_name, bases, inferred; or null.
std::string block_type(Session& session, BlockId block);
std::string block_label(Session& session, BlockId block);
// A field, or the whole block if `field` is empty, as `value` is in `gc print --json`.
std::string block_field(Session& session, BlockId block, const std::string& field);
// The bytes themselves, not JSON.
std::string block_bytes(Session& session, BlockId block, std::uint64_t offset, std::uint64_t size);
std::string block_site(Session& session, BlockId block);
std::string block_status(Session& session, BlockId block);
// retained_bytes, and the dominator's row or null.
std::string block_dominance(Session& session, BlockId block);

// For each slot: the row of the block at its other end, offset, kind.
std::string references_from(Session& session, BlockId block);
std::string references_to(Session& session, BlockId block);
std::string field_name(Session& session, BlockId block, std::uint64_t offset);

// As in `gc roots --json`, with every hop, the blocks' "ids", and "text".
std::string describe_path(Session& session, const Path& path);
// The same for a shortest path between two blocks, or null.
std::string path_between(Session& session, BlockId from, BlockId to);

}  // namespace inspector
