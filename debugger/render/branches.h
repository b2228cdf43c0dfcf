// Writes and draws the shown branches of a tree of merged paths.
#pragma once

#include <functional>
#include <vector>

#include "debugger/analysis/merged_paths.h"
#include "debugger/render/diagram.h"

namespace inspector {

// What to write after the example of a branch that has one.
using DescribeExample = std::function<Text(GroupTree::NodeId)>;

// A row for each branch, with its count.
Table branch_table(const std::vector<Branch>& branches, const DescribeExample& describe = {});
// Branches that go on in the same way become one, wherever they start.
void draw_branches(Diagram& diagram, const std::vector<Branch>& branches);

}  // namespace inspector
