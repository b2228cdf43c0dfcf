// retained: the blocks that the program holds by hand.
#include <set>

#include "debugger/commands/common/block_list.h"
#include "debugger/graph/graph.h"

namespace inspector {
namespace {

std::set<BlockId> large_blocks_in_associations(Session& session) {
  const Heap& heap = session.heap();
  std::set<BlockId> held;
  for (const Root& root : heap.roots()) {
    if (root.kind == RootKind::kAssociation && heap.block(root.block).large)
      held.insert(root.block);
  }
  std::set<BlockId> owners;
  for (BlockId id = 0, count = heap.block_count(); id < count; ++id) {
    if (id % 16384 == 0) session.progress().step("finding large blocks", double(id) / count);
    if (!heap.block(id).large) continue;
    for (const BlockId referrer : session.graph().reverse(session.progress()).of(id)) {
      if (!owners.insert(referrer).second) continue;
      for (const Reference& slot : heap.references_from(referrer)) {
        if (slot.kind == ReferenceKind::kAssociation && heap.block(slot.to).large) {
          held.insert(slot.to);
        }
      }
    }
  }
  return held;
}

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
