// retained: the blocks that the program holds by hand.
#include <set>

#include "debugger/analysis/block_search.h"
#include "debugger/commands/common/block_list.h"

namespace inspector {
namespace {

std::unique_ptr<Result> run(Request& request) {
  check_block_list_options(request);
  const std::set<BlockId> associated = large_blocks_in_associations(request.session());
  const auto selects = [&](BlockId id, const Block& block) {
    return block.retain_count != 0 || (block.large && associated.contains(id));
  };
  const auto note = [&](BlockId id) {
    return std::string(associated.contains(id) ? "held by an association" : "");
  };
  return list_blocks(request, {.noun = "retained block", .selects = selects, .note = note});
}

}  // namespace

Command retained_command() {
  return {.name = "retained",
          .brief = "blocks with a retain count",
          .description = "Large blocks that an association holds are listed too.",
          .example = "retained --sort retain-count",
          .options = block_list_options(),
          .run = run};
}

}  // namespace inspector
