// The autogc program: hands its words to a subcommand or to a heap command.
#include "debugger/cli/help.h"
#include "debugger/cli/in_python.h"
#include "debugger/cli/inspect.h"
#include "debugger/cli/subcommand.h"
#include "debugger/cli/terminal.h"

namespace inspector {
namespace {

const Subcommand* find_subcommand(const std::string& name, Words rest) {
  for (const Subcommand* subcommand : subcommands()) {
    if (name == subcommand->name && (subcommand->claims == nullptr || subcommand->claims(rest))) {
      return subcommand;
    }
  }
  return nullptr;
}

int print(const std::string& text) {
  print_output(text);
  return 0;
}

// `topic` is what follows "help": a name, or options that are of no use here.
int help(Words topic) {
  if (topic.empty() || topic[0] == "help" || topic[0].starts_with('-')) {
    return print(top_level_help());
  }
  if (const Subcommand* tool = find_subcommand(topic[0], {})) return print(subcommand_help(*tool));
  return inspect_here_or_in_python(std::vector<std::string>{topic[0], "--help"});
}

int dispatch(Words words) {
  if (words.empty()) throw Error("no command given; `autogc --help` lists them");
  const Words rest = words.subspan(1);
  if (words[0] == "--version") return print("autogc " AUTOGC_VERSION "\n");
  if (words[0] == "help") return help(rest);
  if (asks_for_help(words.first(1))) return help({});
  const Subcommand* tool = find_subcommand(words[0], rest);
  if (tool == nullptr) return inspect_here_or_in_python(words);
  // We answer --help only as the first word. Further on, it may be meant for the program that is
  // run.
  if (!tool->hands_on_all_words && !rest.empty() && asks_for_help(rest.first(1))) {
    return help(words);
  }
  return tool->run(rest);
}

}  // namespace
}  // namespace inspector

int main(int argc, char** argv) {
  return inspector::report_failure_of(
      [&] { return inspector::dispatch(std::vector<std::string>(argv + 1, argv + argc)); });
}
