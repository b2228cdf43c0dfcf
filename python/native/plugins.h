// Runtimes that are written in Python, as autogc/plugins.py describes them.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>

#include "debugger/runtimes/plugins.h"

namespace inspector {

// Those that Python has loaded so far. The result is another object after each change.
std::shared_ptr<const Plugins> loaded_plugins();

void bind_plugins(pybind11::module_& module);

}  // namespace inspector
