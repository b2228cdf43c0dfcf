// All that is known about one block: the headline of most answers, and a row of most lists.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/labels.h"
#include "debugger/graph/amounts.h"

namespace inspector {

struct BlockFacts {
  BlockLabel label;
  Block block;
  std::string zone;
  bool among_zones = false;  // The heap has others, so its zone is worth naming.
  bool has_age = false;
  std::string local_thread;  // "thread 3"; empty for a global block.
  std::vector<SourceLocation> site;
  std::optional<Retained> retained;

  std::uint64_t kept_bytes() const { return retained ? retained->bytes : 0; }
};

BlockFacts gather_facts(Session& session, BlockLabel label);

// "thread 3", as the debugger numbers it.
std::string describe_thread(Session& session, std::uint64_t os_id);

}  // namespace inspector
