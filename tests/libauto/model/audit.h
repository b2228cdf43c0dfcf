// Compares the whole heap with its shadow, while no worker runs.
#pragma once

#include "tests/libauto/model/shadow.h"

namespace model {

struct AuditResult {
  std::size_t reachable_blocks = 0;
  std::size_t explained_blocks = 0;  // Garbage that a stack word or a register holds.
};

// Collects exhaustively. Every block that `held` or a place reaches must be intact, and every other
// must be gone, unless the inspector finds a stack word or a register that holds it.
AuditResult audit(const std::vector<Shadow*>& held);

// The same once the workers have exited, when no garbage at all may be left.
AuditResult audit_strictly();

}  // namespace model
