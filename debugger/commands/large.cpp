// large: the blocks that have pages to themselves.
#include "debugger/commands/common/block_list.h"

namespace inspector {
namespace {

std::unique_ptr<Result> run(Request& request) {
  return list_blocks(request, {.noun = "large block",
                               .selects = [](BlockId, const Block& block) { return block.large; },
                               .default_sort = "size"});
}

}  // namespace

Command large_command() {
  return {.name = "large",
          .brief = "blocks too large for a size class, largest first",
          .example = "large --min-size 1M",
          .options = block_list_options(),
          .run = run};
}

}  // namespace inspector
