// The blocks that the last collection kept although no root that we can read leads to them. A
// language runtime keeps such blocks from its own code: from its fibers' stacks, for example.
#pragma once

#include <cstdint>
#include <vector>

#include "debugger/analysis/session.h"
#include "debugger/analysis/type_rows.h"

namespace inspector {

struct RootlessSurvivors {
  // A survivor that no other leads to, or one block of a cycle, with the survivors that it reaches.
  // A block that several structures reach counts in one of them.
  struct Structure {
    BlockLabel head;
    Amount amount;
  };

  Amount amount;
  std::uint64_t structure_count = 0;
  std::vector<Structure> largest;
  std::vector<TypeShare> contents;
};

// These two use every root of the heap. A block whose root `--ignore` names is not rootless.
RootlessSurvivors find_rootless_survivors(Session& session);
bool is_rootless_survivor(Session& session, BlockId block);

}  // namespace inspector
