// The selected target of one LLDB debugger, through the SB API. Like all of the plugin, it calls
// only what LLDB 14 has.
#pragma once

#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBProcess.h>

#include "debugger/front_end/debuggee.h"
#include "lldb_commands/watch_points.h"
#include "lldb_commands/write_counter.h"

namespace inspector {

class LldbDebuggee final : public Debuggee {
 public:
  explicit LldbDebuggee(int debugger_id) : debugger_id_(debugger_id) {}

  // Expressions are evaluated in the thread with this number; with 0, in the selected one.
  void evaluate_in_thread(std::uint32_t number) { thread_number_ = number; }

  std::string stop_token() override;
  Origin origin() override;
  DebugFileHints debug_file_hints() override;
  std::vector<Thread> threads() override;
  bool shows_all_registers() const override { return false; }
  std::optional<Address> evaluate(const std::string& expression) override;
  std::optional<std::uint32_t> frame_number(std::uint64_t os_id, Address frame_address) override;
  void write(Address address, std::span<const std::byte> bytes) override;
  bool read_all(Address address, std::span<std::byte> into) override;
  std::vector<Region> regions() override;
  std::vector<Module> modules() override;

  void stop_in(const std::string& function) override;
  void stop_when_unmarked(std::span<const MarkPlace> places) override;
  std::uint64_t selected_thread() override;
  void show_frame(std::uint32_t number) override;

 private:
  lldb::SBProcess stopped_process() const;
  lldb::SBThread thread_of_command() const;

  int debugger_id_;  // An SBDebugger would keep alive the debugger that owns our commands.
  std::uint32_t thread_number_ = 0;
  WriteCounter writes_;
  MarkWatchpoint watchpoint_;
};

}  // namespace inspector
