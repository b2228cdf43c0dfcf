// What /proc and process_vm_readv tell about a process on this machine. Nothing here stops or
// traces it: the caller sees to it that it holds still.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "debugger/support/file.h"
#include "debugger/target/target.h"

namespace inspector {

// A target whose threads have names and priorities but no registers. Front ends use it for its fast
// reads, and audits use it for a process that has parked itself.
class LocalProcess : public Target {
 public:
  // Throws Error if there is no such process or its memory may not be read.
  explicit LocalProcess(pid_t pid);

  std::string description() const override;
  std::size_t read(Address address, std::span<std::byte> into) const override;
  bool reads_in_parallel() const override { return true; }
  const std::vector<Region>& regions() const override { return regions_; }
  const std::vector<Module>& modules() const override { return modules_; }
  const std::vector<Thread>& threads() const override { return threads_; }
  std::vector<std::string> warnings() const override { return warnings_; }
  bool has_died() const override;
  std::optional<int> local_id() const override { return live_thread_; }
  std::string sysroot() const override { return sysroot_; }
  void write(Address address, std::span<const std::byte> bytes) override;

 protected:
  std::vector<Thread> threads_;

 private:
  void read_mappings();

  pid_t pid_;
  pid_t live_thread_;           // Memory is reached through this: the main thread may have ended.
  FileDescriptor memory_file_;  // Open only where process_vm_readv is refused.
  std::string sysroot_;
  std::vector<Region> regions_;
  std::vector<Module> modules_;
  std::vector<std::string> warnings_;
};

// The threads that have not ended, oldest first, numbered from 1, without registers.
std::vector<Thread> read_threads(pid_t pid);
// The value of a line of /proc/ID/status, such as "TracerPid"; empty if there is none.
std::string read_status_field(pid_t id, const std::string& field);
// Why this process may not trace or read `pid`, and what to change.
std::string explain_refusal(pid_t pid);

}  // namespace inspector
