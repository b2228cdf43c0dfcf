// `autogc doctor`: tries what autogc depends on, and says how to mend what does not work.
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "debugger/cli/installation.h"
#include "debugger/cli/subcommand.h"
#include "debugger/cli/terminal.h"
#include "debugger/support/file.h"
#include "debugger/support/format.h"
#include "debugger/support/programs.h"
#include "debugger/target/attached_process.h"

namespace inspector {
namespace {

// Thrown for a common setting that rules out only one way of using autogc, and so is no failure.
class Advice : public Error {
 public:
  using Error::Error;
};

// A check returns what it found, or throws Advice or Error with the cure.
struct Check {
  const char* name;
  std::string (*run)();
};

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

std::string last_line(std::string text) {
  while (text.ends_with('\n')) text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

std::string read_setting(const char* path) { return first_line(read_text_file(path).value_or("")); }

// Empty if the debugger, started as a user would start it, has the commands.
std::string fault_of_commands(const char* debugger, const char* no_init_file, const char* execute) {
  const std::string help = output_of(
      {read_link("/proc/self/exe"), debugger, no_init_file, "--batch", execute, "gc roots --help"});
  if (help.find("--max-paths") != std::string::npos) return {};
  return help.empty() ? "it printed nothing" : last_line(help);
}

std::string check_lldb() {
  const std::string lldb = find_lldb();
  path_of(kLldbPlugin);
  const std::string fault = fault_of_commands("lldb", "--no-lldbinit", "-o");
  if (!fault.empty()) {
    throw Error(fmt::format(
        "{} does not load the plugin ({}); use LLDB 14 or later, chosen with AUTOGC_LLDB", lldb,
        fault));
  }
  return lldb + " loads the gc commands";
}

std::string check_gdb() {
  const std::string gdb = find_gdb();
  path_of(kGdbScript);
  const std::string python =
      last_line(output_of({gdb, "-nx", "--batch", "-ex",
                           "python import sys; print('Python %d.%d' % sys.version_info[:2])"}));
  if (!python.starts_with("Python 3.")) {
    throw Error(gdb + " has no Python 3; install a GDB that has (on Debian gdb, not gdb-minimal)");
  }
  const std::string fault = fault_of_commands("gdb", "-nx", "-ex");
  if (!fault.empty()) {
    throw Error(fmt::format("{} does not load the commands ({}); build autogc for its {}", gdb,
                            fault, python));
  }
  return fmt::format("{} loads the gc commands, with {}", gdb, python);
}

std::string check_ptrace() {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (true) pause();
  }
  if (child < 0) throw Error("cannot start a process to try it on");
  try {
    attach_to_process(child);
  } catch (const Error&) {
    end_child(child);
    throw;
  }
  end_child(child);
  // We read the setting as well as trying it, because Yama lets a parent trace its child even where
  // it refuses other processes.
  const std::string scope = read_setting("/proc/sys/kernel/yama/ptrace_scope");
  if (scope == "1" && geteuid() != 0) {
    throw Advice(
        "debuggers can run programs, but --pid needs sudo, or `sudo sysctl "
        "kernel.yama.ptrace_scope=0`");
  }
  return "debuggers can run programs, and --pid can attach";
}

std::string check_cores() {
  constexpr unsigned long kPrivateMemoryAndElfHeaders = 0x11;
  const std::string filter = read_setting("/proc/self/coredump_filter");
  if ((~std::strtoul(filter.c_str(), nullptr, 16) & kPrivateMemoryAndElfHeaders) != 0) {
    throw Error(
        "cores would lack the heap or the build ids; run `echo 0x33 > /proc/self/coredump_filter`");
  }
  const std::string pattern = read_setting("/proc/sys/kernel/core_pattern");
  if (pattern.find("systemd-coredump") != std::string::npos) {
    return "systemd keeps cores; fetch one with `coredumpctl dump -o core`";
  }
  if (pattern.starts_with('|')) return "the kernel hands cores to " + pattern.substr(1);
  rlimit limit{};
  getrlimit(RLIMIT_CORE, &limit);
  if (limit.rlim_cur != RLIM_INFINITY) {
    throw Advice(fmt::format("a crash leaves {}; run `ulimit -c unlimited` first",
                             limit.rlim_cur == 0 ? "no core" : "a core that may be cut off"));
  }
  return fmt::format("the kernel writes cores to '{}'", pattern);
}

int run_doctor(Words words) {
  if (!words.empty()) throw Error("doctor takes no arguments");
  constexpr std::array<Check, 4> kChecks{
      {{"LLDB", check_lldb}, {"GDB", check_gdb}, {"ptrace", check_ptrace}, {"cores", check_cores}}};
  Status status = Status::kAnswered;
  for (const Check& check : kChecks) {
    const char* verdict = "ok";
    std::string finding;
    try {
      finding = check.run();
    } catch (const Advice& advice) {
      verdict = "note";
      finding = advice.what();
    } catch (const NotOnPath& absent) {  // Few people want both debuggers.
      verdict = "note";
      finding = absent.what();
    } catch (const Error& error) {
      verdict = "mend";
      finding = error.what();
      status = Status::kFoundProblems;
    }
    print_output(fmt::format("{:4}  {:6}  {}\n", verdict, check.name, printable(finding)));
  }
  return static_cast<int>(status);
}

}  // namespace

extern const Subcommand kDoctorSubcommand{
    "doctor", "", "check the debuggers, ptrace rights and core settings", run_doctor};

}  // namespace inspector
