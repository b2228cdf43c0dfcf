// The sections of the HTML page that describe a heap. Their budgets, with those of the verdicts and
// the notes, keep the page under 5 MB.
#pragma once

#include <string>

#include "debugger/audit/page/pieces.h"

namespace inspector::audit {

// All of them.
std::string heap_sections(const Overview& overview);

std::string memory_section(const MemoryAccount& account);
std::string growth_section(const Growth& growth, const std::string& since);

}  // namespace inspector::audit
