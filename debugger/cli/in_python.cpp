#include "debugger/cli/in_python.h"

#include "debugger/cli/inspect.h"
#include "debugger/cli/installation.h"
#include "debugger/support/programs.h"

namespace inspector {

int inspect_here_or_in_python(Words words) {
  return inspect(words, [&](Words /*names*/) -> Plugins {
    const std::string package = path_of(kPythonPath);
    const std::optional<std::string> python = find_on_path(AUTOGC_PYTHON);
    if (!python) throw Error("a plug-in needs " AUTOGC_PYTHON ", which is not on PATH");
    // -B keeps Python from writing into the installed tree, and -I from importing the user's files
    // in place of its own.
    std::vector<std::string> line{*python, "-IBc",
                                  "import sys; sys.path.insert(0, sys.argv[1]); "
                                  "from autogc._shell import main; main(sys.argv[2:])",
                                  package};
    line.insert(line.end(), words.begin(), words.end());
    exec_program(line);
  });
}

}  // namespace inspector
