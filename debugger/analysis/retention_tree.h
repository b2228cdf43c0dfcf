// What keeps what alive: the dominator tree, with like blocks under like holders added together.
// It has the malloc memory that only blocks own, and the chunks that lead to blocks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace inspector {

class View;

struct RetentionNode {
  std::uint32_t parent = 0;  // Comes before it. Node 0 is the whole heap.
  std::string label;
  std::uint64_t blocks = 0;  // 0 for a node that stands for roots or for malloc memory.
  std::uint64_t own_bytes = 0;
  std::uint64_t retained_bytes = 0;  // Its own and its descendants'.
};

std::vector<RetentionNode> retention_tree(View& asked);

}  // namespace inspector
