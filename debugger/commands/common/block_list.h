// What blocks, retained, new and large share: filters, sorting, and the table.
#pragma once

#include <functional>

#include "debugger/commands/command.h"

namespace inspector {

struct BlockListing {
  std::string noun = "block";  // What the summary counts: "young block".
  // Empty for every block.
  std::function<bool(BlockId, const Block&)> selects;
  std::string default_sort = "address";
  // A few words on why a block is listed, which JSON has as `note`.
  std::function<std::string(BlockId)> note;
};

std::vector<Option> block_list_options();
// Refuses a wrong option before the program is opened.
void check_block_list_options(const Request& request);
std::unique_ptr<Result> list_blocks(Request& request, const BlockListing& listing);

}  // namespace inspector
