// new: the young generation.
#include "debugger/commands/common/block_list.h"

namespace inspector {
namespace {

std::unique_ptr<Result> run(Request& request) {
  check_block_list_options(request);
  const Heap& heap = request.session().heap();
  if (!heap.capabilities().tells_ages) {
    throw Error(heap.collector_name() + " does not tell young blocks from old ones");
  }
  return list_blocks(request, {.noun = "young block",
                               .selects = [](BlockId, const Block& block) { return block.young; }});
}

}  // namespace

Command new_command() {
  return {.name = "new",
          .brief = "young blocks, which have not yet survived a collection of the heap",
          .example = "new --type Edit",
          .options = block_list_options(),
          .run = run};
}

}  // namespace inspector
