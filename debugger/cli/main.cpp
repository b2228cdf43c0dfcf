// The autogc program: hands its words to a subcommand or to a heap command.
#include <new>

#include "debugger/cli/help.h"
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

int dispatch(Words words) {
  if (words.empty()) throw Error("no command given; `autogc --help` lists them");
  const std::string& first = words[0];
  const Words rest = words.subspan(1);
  if (first == "--version") {
    print_output("autogc " AUTOGC_VERSION "\n");
    return 0;
  }
  if (first == "help" && !rest.empty() && rest[0] != "help") {
    if (const Subcommand* subcommand = find_subcommand(rest[0], {})) return print_help(*subcommand);
    return inspect(std::vector<std::string>{rest[0], "--help"});
  }
  if (first == "help" || first == "--help" || first == "-h") {
    print_output(top_level_help());
    return 0;
  }
  if (const Subcommand* subcommand = find_subcommand(first, rest)) return subcommand->run(rest);
  return inspect(words);
}

}  // namespace
}  // namespace inspector

int main(int argc, char** argv) {
  try {
    return inspector::dispatch(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::bad_alloc&) {
    inspector::print_error("out of memory");
  } catch (const std::exception& error) {
    inspector::print_error(error.what());
  }
  return static_cast<int>(inspector::Status::kCouldNotAnswer);
}
