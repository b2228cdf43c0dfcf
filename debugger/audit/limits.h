// Holds one rule's blocks against its limits, and shows how those that break them are held.
#pragma once

#include <string>

#include "debugger/audit/report.h"
#include "debugger/audit/rules.h"
#include "debugger/audit/selector.h"

namespace inspector::audit {

// Adds a finding, and makes the outcome at least that bad.
void add_finding(Verdict& verdict, Outcome outcome, std::string finding);

// `start` is what growth is measured from; null if the rule does not limit growth.
void check_limits(Verdict& verdict, const Rule& rule, const Chosen& chosen, const Census* start,
                  Selector& selector);

void explain_failure(Verdict& verdict, const Rule& rule, const Chosen& chosen, const Census* start,
                     Names& names, Progress& progress);

}  // namespace inspector::audit
