// A thread collects its own local blocks, from its own stack, while no other thread stops.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

enum class LocalCollection {
  kAutomatic,  // Dead objects become global, for the collector thread to finalize.
  kRequested,  // The caller finalizes them.
  kReap,       // The same, and every local block counts as dead.
};

void collect_locally(Mutator& mutator, LocalCollection kind);

}  // namespace libauto
