#include "debugger/cli/inspect.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "debugger/analysis/session.h"
#include "debugger/cli/terminal.h"
#include "debugger/commands/command.h"
#include "debugger/commands/help.h"
#include "debugger/snapshot/snapshot.h"
#include "debugger/target/attached_process.h"
#include "debugger/target/copied_process.h"
#include "debugger/target/core_file.h"

namespace inspector {
namespace {

struct CommandLine {
  std::map<std::string, std::string> source;  // By option.
  std::vector<std::string> plugins;
  std::vector<std::string> command;

  bool has(const std::string& option) const { return source.contains(option); }
  std::string value(const std::string& option) const {
    return has(option) ? source.at(option) : "";
  }
};

CommandLine split_off_source(Words words) {
  const std::vector<Option>& options = source_options();
  CommandLine line;
  std::size_t at = 0;
  for (; at < words.size() && words[at] != "--"; ++at) {
    const std::string& word = words[at];
    const std::string name = word.substr(0, word.find('='));
    const auto option = std::ranges::find(options, name, &Option::name);
    if (option == options.end()) {
      line.command.push_back(word);
      continue;
    }
    std::string value;
    if (name != word) {
      value = word.substr(name.size() + 1);
    } else if (at + 1 < words.size() && !words[at + 1].starts_with("--")) {
      value = words[++at];
    }
    if (value.empty()) throw Error(fmt::format("{0} needs a value: {0} {1}", name, option->value));
    if (name == "--plugin") {
      line.plugins.push_back(value);
    } else if (!line.source.emplace(name, value).second) {
      throw Error(name + " is given twice");
    }
  }
  line.command.insert(line.command.end(), words.begin() + static_cast<long>(at), words.end());
  return line;
}

bool writes_to_program(const std::vector<std::string>& words) {
  const auto command = std::ranges::find(all_commands(), words[0], &Command::name);
  return command != all_commands().end() && command->is_switch &&
         std::ranges::any_of(words, [](const auto& word) { return word == "on" || word == "off"; });
}

pid_t parse_pid(const std::string& text) {
  pid_t pid = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, pid).ptr != end || pid <= 0) {
    throw Error(fmt::format("--pid takes a process id, not '{}'", text));
  }
  return pid;
}

std::shared_ptr<Session> open_session(const CommandLine& line, const Plugins& plugins,
                                      Progress& progress) {
  const int count = int{line.has("--core")} + int{line.has("--pid")} + int{line.has("--snapshot")};
  if (count == 0) throw Error("nothing to inspect: give --core FILE, --pid N or --snapshot FILE");
  if (count > 1) throw Error("give only one of --core, --pid and --snapshot");
  if (line.has("--core")) {
    return std::make_shared<Session>(
        open_core_file({line.value("--core"), line.value("--exe"), line.value("--sysroot")},
                       &progress),
        nullptr, plugins);
  }
  for (const std::string option : {"--exe", "--sysroot"}) {
    if (line.has(option)) throw Error(option + " goes with --core only");
  }
  if (line.has("--pid")) {
    const pid_t pid = parse_pid(line.value("--pid"));
    // Ctrl-Z would leave the other process stopped too.
    std::signal(SIGTSTP, SIG_IGN);
    return std::make_shared<Session>(writes_to_program(line.command)
                                         ? attach_to_process(pid, &progress)
                                         : copy_process(pid, progress, print_warning),
                                     nullptr, plugins);
  }
  if (!plugins.empty()) throw Error("--plugin goes with --core or --pid: a snapshot has its names");
  Snapshot snapshot = open_snapshot(line.value("--snapshot"), &progress);
  return std::make_shared<Session>(std::move(snapshot.heap), std::move(snapshot.names));
}

// The session ends here, so a process runs again before a slow pager gets the first byte.
CommandOutput answer(const CommandLine& line, const Plugins& plugins) {
  TerminalProgress progress;
  std::shared_ptr<Session> session;
  const FrontEnd front_end{"autogc", takes_colour(STDOUT_FILENO), &progress, [&] {
                             if (!session) session = open_session(line, plugins, progress);
                             return session;
                           }};
  return run_command(front_end, line.command);
}

}  // namespace

const std::vector<Option>& source_options() {
  static const std::vector<Option> options{
      {"--core", "FILE", "a core file from the kernel or gcore, plain or compressed with zstd"},
      {"--exe", "PROGRAM", "the core's program, if it has moved"},
      {"--sysroot", "FOLDER", "a copy of the files of the machine that wrote the core"},
      {"--pid", "N", "a running process; it is stopped while its memory is copied"},
      {"--snapshot", "FILE", "a file that the snapshot command wrote"},
      {"--plugin", "FILE", "Python code that names a language's objects; `nix` comes with autogc"},
  };
  return options;
}

int inspect(Words words, const std::function<Plugins(Words names)>& load_plugins) {
  const CommandLine line = split_off_source(words);
  if (line.command.empty()) throw Error("no command given; `autogc --help` lists them");
  CommandOutput output =
      answer(line, line.plugins.empty() ? Plugins() : load_plugins(line.plugins));
  std::signal(SIGTSTP, SIG_DFL);
  if (output.status == Status::kAnswered && asks_for_help(line.command)) {
    output.text += "\nWhat to inspect:\n" + list_options(source_options());
  }
  print_output(output.text);
  if (output.status == Status::kCouldNotAnswer) print_error(output.error);
  return static_cast<int>(output.status);
}

int report_failure_of(const std::function<int()>& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return static_cast<int>(Status::kCouldNotAnswer);
}

}  // namespace inspector
