// The breakpoint and the watchpoint behind `gc watch`.
#pragma once

#include <lldb/API/SBProcess.h>

#include <span>
#include <string>

#include "debugger/front_end/debuggee.h"

namespace inspector {

// As Stopper::stop_in() and Stopper::stop_when_unmarked().
void replace_breakpoint(lldb::SBTarget target, const std::string& function);

class MarkWatchpoint {
 public:
  void replace(lldb::SBProcess process, std::span<const MarkPlace> places);

 private:
  std::uint32_t process_id_ = 0;
  lldb::watch_id_t id_ = LLDB_INVALID_WATCH_ID;
};

}  // namespace inspector
