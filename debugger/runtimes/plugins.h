// Runtimes that come from outside the inspector, such as those that Python code describes.
#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace inspector {

class Runtime;
struct RuntimeContext;

// Returns null if the program does not use the runtime. Throws StandsDown if it does, but in a
// version that cannot be read.
using RuntimeOpener = std::function<std::unique_ptr<Runtime>(const RuntimeContext&)>;
using Plugins = std::vector<RuntimeOpener>;

}  // namespace inspector
