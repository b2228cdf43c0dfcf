// roots --type: the paths to every block of a type, merged into one tree with counts.
#pragma once

#include "debugger/commands/common/drawing.h"

namespace inspector {

std::unique_ptr<DrawableResult> merge_paths_to_type(Request& request, const std::string& type);

}  // namespace inspector
