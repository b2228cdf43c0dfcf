// Holds one rule's blocks against its limits, and shows how those that break them are held.
//
// Each figure is known only within bounds: at least what certainly counts, and at most all that
// may. A limit fails if the first is over it, passes if the second is within it, and is else
// undecided.
#pragma once

#include <string>
#include <vector>

#include "debugger/analysis/selector.h"
#include "debugger/audit/report.h"
#include "debugger/audit/rules.h"

namespace inspector::audit {

// The malloc memory that a rule's blocks keep alive.
struct MallocBytes {
  std::uint64_t sure = 0;
  std::uint64_t unsure = 0;  // What the blocks that may count would add.
  std::string why_unknown;   // Why there may be more than those two; empty if there cannot.
};

// What growth is measured from.
struct Start : Doubts {
  Census census;       // Of the blocks that certainly counted.
  MallocBytes malloc;  // Only for a rule that limits its growth.
};

Start take_start(const Rule& rule, const Chosen& chosen);

// Adds a finding, and makes the outcome at least that bad.
void add_finding(Verdict& verdict, Outcome outcome, std::string finding);

// `start` is null if the rule does not limit growth.
void check_limits(Verdict& verdict, const Rule& rule, const Chosen& chosen, const Start* start);

void explain_failure(Verdict& verdict, const Rule& rule, const Chosen& chosen, const Census* start);

}  // namespace inspector::audit
