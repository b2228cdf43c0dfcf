// Plug-ins are Python code, and the autogc program has no Python in it. So a command that asks for
// one starts again inside Python, whose autogc package has the same commands.
#pragma once

#include "debugger/cli/subcommand.h"

namespace inspector {

// As inspect(), but it becomes Python if the words have --plugin.
int inspect_here_or_in_python(Words words);

}  // namespace inspector
