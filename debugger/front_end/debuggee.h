// What a debugger supplies about the program that it has selected. LLDB implements this on the SB
// API and GDB in Python; all else that the two have in common is in this folder.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "debugger/commands/stopper.h"
#include "debugger/target/target.h"

namespace inspector {

struct Origin {
  pid_t pid = 0;  // On whatever machine the program runs or ran.
  bool is_live = false;
  std::string core_file;  // Empty for a live process, and where the debugger does not tell.
  std::string program;
  std::string sysroot;
};

// Every call throws Error on failure, and is made on the thread that runs the command.
class Debuggee : public Stopper {
 public:
  // Returns a string that changes once the program has run, its memory was written, or another
  // program was selected. It is cheap. It throws if no program is stopped.
  virtual std::string stop_token() = 0;
  // A cheap string that, with the stop token, changes whenever threads() or debug_file_hints() may
  // have. Without one, those two are asked before every answer.
  virtual std::optional<std::string> registers_token() { return std::nullopt; }
  virtual Origin origin() = 0;
  // Asked before each command, because the user may add a symbol file at any time.
  virtual DebugFileHints debug_file_hints() { return {}; }
  // Returns the threads with their registers. Neither debugger reports every write to a register,
  // so StopTracker compares these as well as the stop token. The registers may be left out for a
  // core, and for a process that the calling thread traces.
  virtual std::vector<Thread> threads() = 0;
  // Whether the debugger shows every register that the processor has.
  virtual bool shows_all_registers() const = 0;
  // Whether it may read AVX-512 registers from where Intel keeps them, whatever the processor.
  virtual bool may_assume_intel() const { return false; }
  // An empty result asks the inspector to look the name up itself, as it must for a global without
  // debug info.
  virtual std::optional<Address> evaluate(const std::string& expression) = 0;
  // As Target::frame_number().
  virtual std::optional<std::uint32_t> frame_number(std::uint64_t /*os_id*/,
                                                    Address /*frame_address*/) {
    return std::nullopt;
  }
  virtual void write(Address address, std::span<const std::byte> bytes) = 0;

  // These serve where the program cannot be read directly.
  virtual bool read_all(Address address, std::span<std::byte> into) = 0;
  virtual std::vector<Region> regions() = 0;
  virtual std::vector<Module> modules() = 0;

  std::vector<MarkWatch>& mark_watches() final {
    if (const pid_t pid = origin().pid; std::exchange(watched_pid_, pid) != pid)
      mark_watches_.clear();
    return mark_watches_;
  }

 private:
  pid_t watched_pid_ = 0;
  std::vector<MarkWatch> mark_watches_;
};

}  // namespace inspector
