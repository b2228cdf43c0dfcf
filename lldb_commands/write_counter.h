// Notices writes to a stopped process: `memory write`, or `expr p->next = 0`.
//
// Such a write does not change the stop id. It changes another of LLDB's ids, which the SB API does
// not show. But LLDB formats a value again exactly when that id has changed. So we keep a value
// whose summary comes from a callback that numbers its calls: a new summary means a write.
#pragma once

#include <lldb/API/SBProcess.h>
#include <lldb/API/SBValue.h>

#include <cstdint>
#include <string>

namespace inspector {

class WriteCounter {
 public:
  // Grows whenever the process may have been written to since the last call.
  std::uint64_t count(lldb::SBProcess& process);
  void overlook_writes_since_count();

 private:
  void watch(lldb::SBProcess& process);
  std::string summary();

  std::uint32_t process_id_ = 0;
  lldb::SBValue probe_;
  std::string last_summary_;
  std::uint64_t count_ = 0;
};

}  // namespace inspector
