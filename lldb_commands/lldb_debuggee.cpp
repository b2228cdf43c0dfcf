#include "lldb_commands/lldb_debuggee.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <lldb/API/SBAddress.h>
#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBData.h>
#include <lldb/API/SBError.h>
#include <lldb/API/SBFrame.h>
#include <lldb/API/SBMemoryRegionInfo.h>
#include <lldb/API/SBMemoryRegionInfoList.h>
#include <lldb/API/SBModule.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBThread.h>

#include <algorithm>
#include <climits>

#include "lldb_commands/expressions.h"
#include "lldb_commands/settings.h"

namespace inspector {
namespace {

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

std::string path_of(const lldb::SBFileSpec& file) {
  char path[PATH_MAX] = "";
  file.GetPath(path, sizeof path);
  return path;
}

// The items of a setting that is a list: "  [0]: /first  [1]: /second".
std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items;
  for (std::size_t label = list.find("[0]: "); label != std::string_view::npos;) {
    list.remove_prefix(list.find(' ', label) + 1);
    label = list.find(fmt::format("[{}]: ", items.size() + 1));
    const std::string_view item = list.substr(0, label);
    items.emplace_back(item.substr(0, item.find_last_not_of(' ') + 1));
  }
  return items;
}

// LLDB 14 lacks SBProcess::GetCoreFile, and could not load a plugin that refers to it. So we look
// the function up at run time.
std::string core_file_of(lldb::SBProcess& process) {
  using GetCoreFile = lldb::SBFileSpec (*)(lldb::SBProcess*);
  static const auto get_core_file =
      reinterpret_cast<GetCoreFile>(dlsym(RTLD_DEFAULT, "_ZN4lldb9SBProcess11GetCoreFileEv"));
  return get_core_file != nullptr ? path_of(get_core_file(&process)) : "";
}

bool add_register(lldb::SBFrame& frame, const std::string& name, std::vector<Register>& to) {
  lldb::SBData data = frame.FindRegister(name.c_str()).GetData();
  std::vector<std::uint64_t> words((data.GetByteSize() + kWordBytes - 1) / kWordBytes);
  lldb::SBError error;
  if (words.empty() || data.ReadRawData(error, 0, words.data(), data.GetByteSize()) == 0) {
    return false;
  }
  to.push_back({name == "rflags" ? "eflags" : name, std::move(words)});
  return true;
}

void add_numbered_registers(lldb::SBFrame& frame, const std::string& prefix, int first,
                            std::vector<Register>& to) {
  for (int number = first; add_register(frame, prefix + std::to_string(number), to);) ++number;
}

// A minidump has no fs_base, but LLDB 19 shows other bytes under that name. We can tell, because a
// true thread pointer points at itself.
bool has_true_thread_pointer(lldb::SBFrame& frame) {
  lldb::SBError error;
  const Address pointer = frame.FindRegister("fs_base").GetValueAsUnsigned();
  return frame.GetThread().GetProcess().ReadPointerFromMemory(pointer, error) == pointer;
}

std::vector<Register> registers_of(lldb::SBFrame frame) {
  std::vector<Register> registers;
  for (const char* name : {"rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp"}) {
    add_register(frame, name, registers);
  }
  add_numbered_registers(frame, "r", 8, registers);
  add_register(frame, "rip", registers);
  if (!add_register(frame, "rflags", registers)) add_register(frame, "eflags", registers);
  if (has_true_thread_pointer(frame)) {
    add_register(frame, "fs_base", registers);
    add_register(frame, "gs_base", registers);
  }
  const std::size_t general_count = registers.size();
  for (const char* prefix : {"zmm", "ymm", "xmm"}) {
    if (registers.size() == general_count) add_numbered_registers(frame, prefix, 0, registers);
  }
  add_numbered_registers(frame, "k", 0, registers);
  add_numbered_registers(frame, "mm", 0, registers);
  std::erase_if(registers, [](const Register& each) {
    return each.name.starts_with("mm") && each.words[0] == 0;
  });
  return registers;
}

// For loops whose every turn may be a round trip to another machine.
void heed_ctrl_c(lldb::SBProcess& process) {
  if (process.GetTarget().GetDebugger().GetCommandInterpreter().WasInterrupted()) {
    throw Interrupted();
  }
}

// Turns LLDB's memory cache off for our reads. LLDB caches every large read, and after a write it
// drops only one of the cached reads that overlap the write. Both we and the user would go on
// seeing the old bytes. The cache would also double the memory that a heap takes.
class MemoryCacheBypass {
 public:
  explicit MemoryCacheBypass(lldb::SBDebugger debugger) : debugger_(debugger.GetInstanceName()) {
    was_on_ = !setting_of(debugger_, kSetting).ends_with("true");
    if (was_on_) lldb::SBDebugger::SetInternalVariable(kSetting, "true", debugger_);
  }
  ~MemoryCacheBypass() {
    if (was_on_) lldb::SBDebugger::SetInternalVariable(kSetting, "false", debugger_);
  }

 private:
  static constexpr char kSetting[] = "target.process.disable-memory-cache";

  const char* debugger_;
  bool was_on_;
};

}  // namespace

lldb::SBProcess LldbDebuggee::stopped_process() const {
  lldb::SBProcess process =
      lldb::SBDebugger::FindDebuggerWithID(debugger_id_).GetSelectedTarget().GetProcess();
  switch (process.GetState()) {
    case lldb::eStateStopped:
    case lldb::eStateCrashed:
    case lldb::eStateSuspended:
      // After a resume, the state still says "stopped" until LLDB has handled the event. The frames
      // are invalid at once, so we check those.
      if (process.GetThreadAtIndex(0).GetFrameAtIndex(0).IsValid()) return process;
      [[fallthrough]];
    case lldb::eStateRunning:
    case lldb::eStateStepping:
    case lldb::eStateLaunching:
    case lldb::eStateAttaching:
      throw Error("the process is running: stop it first, with `process interrupt`");
    default:
      throw Error("there is no process: run the program to a breakpoint, attach, or load a core");
  }
}

lldb::SBThread LldbDebuggee::thread_of_command() const {
  lldb::SBProcess process = stopped_process();
  const lldb::SBThread thread = process.GetThreadByIndexID(thread_number_);
  return thread.IsValid() ? thread : process.GetSelectedThread();
}

void LldbDebuggee::stop_in(const std::string& function) {
  replace_breakpoint(stopped_process().GetTarget(), function);
}

void LldbDebuggee::stop_when_unmarked(std::span<const MarkPlace> places) {
  watchpoint_.replace(stopped_process(), places);
}

std::uint64_t LldbDebuggee::selected_thread() { return thread_of_command().GetThreadID(); }

// LLDB goes on to report the stop, with the frame that is selected by then.
void LldbDebuggee::show_frame(std::uint32_t number) {
  thread_of_command().SetSelectedFrame(number);
}

std::string LldbDebuggee::stop_token() {
  lldb::SBProcess process = stopped_process();
  return fmt::format("{} {} {}", process.GetUniqueID(),
                     process.GetStopID(/*include_expression_stops=*/true), writes_.count(process));
}

Origin LldbDebuggee::origin() {
  lldb::SBProcess process = stopped_process();
  const std::string plugin = text_of(process.GetPluginName());
  return {.pid = static_cast<pid_t>(process.GetProcessID()),
          .is_live = plugin != "elf-core" && plugin != "minidump",
          .core_file = plugin == "elf-core" ? core_file_of(process) : "",
          .program = path_of(process.GetTarget().GetExecutable())};
}

std::vector<Thread> LldbDebuggee::threads() {
  lldb::SBProcess process = stopped_process();
  std::vector<Thread> threads;
  for (std::uint32_t i = 0, count = process.GetNumThreads(); i < count; ++i) {
    heed_ctrl_c(process);
    lldb::SBThread thread = process.GetThreadAtIndex(i);
    threads.push_back({.number = thread.GetIndexID(),
                       .os_id = thread.GetThreadID(),
                       .name = text_of(thread.GetName()),
                       .registers = registers_of(thread.GetFrameAtIndex(0))});
  }
  return threads;
}

std::optional<Address> LldbDebuggee::evaluate(const std::string& expression) {
  lldb::SBProcess process = stopped_process();
  writes_.count(process);
  const Address address = evaluate_address(thread_of_command().GetSelectedFrame(), expression);
  // LLDB writes an expression's operands to scratch memory inside the process, which is no reason
  // to index the heap again. If the expression made a call, the stop id shows that.
  if (!may_assign(expression)) writes_.overlook_writes_since_count();
  return address;
}

std::optional<std::uint32_t> LldbDebuggee::frame_number(std::uint64_t os_id,
                                                        Address frame_address) {
  constexpr std::uint32_t kMostFrames = 1000;  // LLDB unwinds slowly.
  lldb::SBThread thread = stopped_process().GetThreadByID(os_id);
  for (std::uint32_t number = 0; number < kMostFrames; ++number) {
    lldb::SBFrame frame = thread.GetFrameAtIndex(number);
    if (!frame.IsValid()) break;
    if (frame.GetCFA() == frame_address && !frame.IsInlined() && !frame.IsArtificial())
      return number;
  }
  return std::nullopt;
}

void LldbDebuggee::write(Address address, std::span<const std::byte> bytes) {
  lldb::SBError error;
  if (stopped_process().WriteMemory(address, bytes.data(), bytes.size(), error) != bytes.size()) {
    throw Error(fmt::format("cannot write to {}: {}", hex(address), text_of(error.GetCString())));
  }
}

bool LldbDebuggee::read_all(Address address, std::span<std::byte> into) {
  lldb::SBProcess process = stopped_process();
  heed_ctrl_c(process);
  const MemoryCacheBypass bypass(process.GetTarget().GetDebugger());
  lldb::SBError error;
  return process.ReadMemory(address, into.data(), into.size(), error) == into.size();
}

std::vector<Region> LldbDebuggee::regions() {
  lldb::SBMemoryRegionInfoList list = stopped_process().GetMemoryRegions();
  std::vector<Region> regions;
  lldb::SBMemoryRegionInfo info;
  for (std::uint32_t i = 0; list.GetMemoryRegionAtIndex(i, info); ++i) {
    regions.push_back({{info.GetRegionBase(), info.GetRegionEnd()},
                       info.IsReadable(),
                       info.IsWritable(),
                       info.IsExecutable(),
                       text_of(info.GetName())});
  }
  return regions;
}

DebugFileHints LldbDebuggee::debug_file_hints() {
  lldb::SBTarget target = stopped_process().GetTarget();
  DebugFileHints hints;
  for (std::uint32_t i = 0; i < target.GetNumModules(); ++i) {
    lldb::SBModule module = target.GetModuleAtIndex(i);
    const DebugFileHints::SymbolFile file{path_of(module.GetFileSpec()),
                                          path_of(module.GetSymbolFileSpec())};
    if (!file.path.empty() && file.path != file.module_path) hints.symbol_files.push_back(file);
  }
  const char* debugger = target.GetDebugger().GetInstanceName();
  hints.folders = items_of(setting_of(debugger, "target.debug-file-search-paths"));
  hints.may_download = !setting_of(debugger, "symbols.enable-external-lookup").ends_with("false");
  return hints;
}

std::vector<Module> LldbDebuggee::modules() {
  lldb::SBTarget target = stopped_process().GetTarget();
  const std::string program = path_of(target.GetExecutable());
  std::vector<Module> modules;
  for (std::uint32_t i = 0; i < target.GetNumModules(); ++i) {
    lldb::SBModule module = target.GetModuleAtIndex(i);
    const std::string path = path_of(module.GetFileSpec());
    const Address base = module.GetObjectFileHeaderAddress().GetLoadAddress(target);
    const bool is_vdso = path.starts_with("[") || path.starts_with("linux-vdso");
    if (base != LLDB_INVALID_ADDRESS && !is_vdso) modules.push_back({path, base, path == program});
  }
  return modules;
}

}  // namespace inspector
