// `autogc sample`: takes a series of snapshots of a running process, and says what keeps growing.
#include <fmt/core.h>

#include <charconv>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <map>

#include "debugger/cli/inspect.h"
#include "debugger/cli/subcommand.h"
#include "debugger/cli/terminal.h"

namespace inspector {
namespace {

using Seconds = std::chrono::duration<double>;

const std::vector<Option>& sample_options() {
  static const std::vector<Option> options{
      {"--pid", "N", "the process; it is stopped while each snapshot is taken"},
      {"--every", "TIME", "how long it runs between two snapshots, such as 30s, 5m or 1h (10s)"},
      {"--count", "N", "how many snapshots to take (6); Ctrl-C ends the series sooner"}};
  return options;
}

Seconds parse_time(const std::string& text) {
  constexpr double kLongest = 1e9;
  const std::map<std::string, double> units = {{"", 1},   {"ms", 0.001}, {"s", 1},
                                               {"m", 60}, {"min", 60},   {"h", 3600}};
  double number = -1;
  const auto unit = units.find(std::from_chars(text.data(), text.data() + text.size(), number).ptr);
  if (unit == units.end() || !(number >= 0 && number * unit->second < kLongest)) {
    throw Error(fmt::format("--every takes a time such as 30s, 5m or 1h, not '{}'", text));
  }
  return Seconds(number * unit->second);
}

unsigned parse_count(const std::string& text) {
  unsigned count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 2) {
    throw Error(fmt::format("--count takes a number of 2 or more, not '{}'", text));
  }
  return count;
}

// While it lives, Ctrl-C is held back until the next wait. So none is lost between two snapshots,
// and none leaves a snapshot half taken.
class Pauses {
 public:
  Pauses() {
    sigemptyset(&interrupt_);
    sigaddset(&interrupt_, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt_, &earlier_);
  }
  Pauses(const Pauses&) = delete;
  ~Pauses() {
    wait_for(Seconds(0));
    sigprocmask(SIG_SETMASK, &earlier_, nullptr);
  }

  // Returns false if Ctrl-C cut it short.
  bool wait_for(Seconds time) {
    const auto nanoseconds = std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
    const timespec timeout{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
    return sigtimedwait(&interrupt_, nullptr, &timeout) != SIGINT;
  }

 private:
  sigset_t interrupt_{};
  sigset_t earlier_{};
};

void make_empty_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw Error(fmt::format("cannot make {}: {}", folder, error.message()));
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".snapshot") {
      throw Error(folder + " has snapshots already, which would mix with the new ones");
    }
  }
}

int sample(Words words) {
  const Arguments arguments = parse_arguments(sample_options(), words);
  std::map<std::string, std::string> values = {{"--every", "10s"}, {"--count", "6"}};
  for (const auto& [name, value] : arguments.options) values[name] = value;
  if (arguments.operands.size() != 1 || !values.contains("--pid")) {
    throw Error("sample needs a folder and a process: autogc sample FOLDER --pid N");
  }
  const Seconds interval = parse_time(values["--every"]);
  const unsigned count = parse_count(values["--count"]);
  const std::string& folder = arguments.operands[0];
  make_empty_folder(folder);

  const auto run = [](const std::vector<std::string>& command) { return inspect(command, {}); };
  unsigned taken = 0;
  int status = 0;
  for (Pauses pauses; taken < count && (taken == 0 || pauses.wait_for(interval)); ++taken) {
    const std::filesystem::path file = fmt::format("{:03}.snapshot", taken + 1);
    status = run({"--pid", values["--pid"], "snapshot", "--", folder / file});
    if (status != 0) break;
  }
  if (taken < 2 && status == 0) throw Error("one snapshot is too few to compare");
  if (taken < 2) return status;
  // What was taken is worth comparing, even if the process has ended since.
  print_output("\n");
  return std::max(status, run({"diff", "--", folder}));
}

}  // namespace

extern const Subcommand kSampleSubcommand{
    "sample", "FOLDER --pid N", "take snapshots of a process, and say what keeps growing",
    sample,   nullptr,          sample_options()};

}  // namespace inspector
