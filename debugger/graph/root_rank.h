// How far a root is to be believed. A search that is given ranks takes them one after another, so a
// block is put down to the best rank that reaches it, and a stale word never hides a global.
#pragma once

#include <cstdint>

#include "debugger/heap/heap.h"

namespace inspector {

enum class RootRank : std::uint8_t {
  kLasting,    // A global, or anything else that outlives a call.
  kVariable,   // A function's variable, on a stack or in a register.
  kOwnerless,  // A root that is on a cycle, or in lost malloc memory.
  kUnnamed,    // A word of a stack or a register, in code that has no debug info to judge it by.
  // A root that garbage owns has this rank too, and so has a runtime's own.
  kDoubtful,   // A word that may be stale or no pointer at all, wherever it is.
  kRedundant,  // Dominators gives this rank to a root that only adds a way to what others reach.
};

// The ranks that a root can be given, best first.
inline constexpr RootRank kRootRanks[] = {RootRank::kLasting, RootRank::kVariable,
                                          RootRank::kOwnerless, RootRank::kUnnamed,
                                          RootRank::kDoubtful};

inline bool is_transient(const Root& root) {
  return root.kind == RootKind::kStack || root.kind == RootKind::kRegister;
}

}  // namespace inspector
