// All that is known about one block: the headline of most answers, and a row of most lists.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "debugger/commands/session.h"
#include "debugger/render/labels.h"

namespace inspector {

struct BlockFacts {
  BlockLabel label;
  Block block;
  std::string zone;
  bool among_zones = false;  // The heap has others, so its zone is worth naming.
  bool has_age = false;
  std::string local_thread;  // "thread 3"; empty for a global block.
  std::vector<SourceLocation> site;
  std::optional<std::uint64_t> retained_bytes;
  std::optional<std::uint64_t> retained_blocks;

  void add_retained_size(const Dominators& dominators);

  // "conservative", "all_pointers", "layout", "unscanned" or "all_weak".
  std::string_view kind() const;
  // "old", "local to thread 3", "retain count 2": whichever apply, with commas.
  std::string state() const;
  // The type, address, size and state on one line, and the allocation site on the next.
  void write_headline(TextWriter& text) const;
  void write_fields(JsonWriter& json) const;
};

BlockFacts gather_facts(Session& session, BlockLabel label);

// Only libauto tells young blocks from old, and logs where they were allocated.
bool is_libauto(const Heap& heap);

// "thread 3", as the debugger numbers it.
std::string describe_thread(Session& session, std::uint64_t os_id);

}  // namespace inspector
