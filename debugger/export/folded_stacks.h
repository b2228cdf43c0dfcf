// Live bytes as "outer;inner;innermost 4096" lines, which flame-graph tools read.
#pragma once

#include <cstdint>
#include <span>

#include "debugger/analysis/retention_tree.h"
#include "debugger/analysis/view.h"
#include "debugger/support/output_file.h"

namespace inspector {

// A stack is a root, then the types that keep the last one alive.
void write_folded_retention(OutputFile& file, std::span<const RetentionNode> tree);

// A stack is the calls that allocated, then the type. Throws Error if no block has a site.
void write_folded_sites(OutputFile& file, View& view);

}  // namespace inspector
