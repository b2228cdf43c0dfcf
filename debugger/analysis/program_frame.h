// The frame of the program's own from which a thread has entered its collector.
#pragma once

#include <cstdint>
#include <optional>

#include "debugger/analysis/session.h"

namespace inspector {

struct ProgramFrame {
  std::uint32_t number = 0;  // As the debugger has it.
  SourceLocation location;
};

// Nothing for a thread that runs only the collector's code.
std::optional<ProgramFrame> find_program_frame(Session& session, const Thread& thread);

}  // namespace inspector
