// Sums up a whole heap for the HTML report.
#pragma once

#include "debugger/audit/report.h"

namespace inspector::audit {

// Without its checkpoint and growth, which only the auditor knows.
Overview take_overview(const Graph& graph, Names& names, Progress& progress);

}  // namespace inspector::audit
