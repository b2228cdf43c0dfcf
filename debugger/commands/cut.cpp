// cut: the fewest slots to clear so that a block can be freed.
#include "debugger/graph/cut.h"

#include "debugger/commands/common/block_facts.h"
#include "debugger/commands/common/namer.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/slot_list.h"
#include "debugger/commands/common/view.h"

namespace inspector {
namespace {

struct CutResult : Result {
  BlockFacts facts;
  std::vector<std::string> ignored;
  Certainty certainty;
  std::uint64_t count = 0;
  std::vector<ListedSlot> slots;

  void write_text(TextWriter& text) const override {
    facts.write_headline(text);
    text.gap();
    if (count == 0) {
      const char* verdict =
          certainty.blind_spots.empty() ? "no root reaches it" : "no root was found";
      return text.line(std::string("Nothing to clear: ") + verdict + ignoring_clause(ignored));
    }
    text.line(Text("To free it, clear ") + Text(counted(count, "slot"), Style::kBold) +
              ignoring_clause(ignored) + ":");
    write_slots(text, slots);
    text.omitted(count - slots.size(), "slot", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("block", facts);
    json.field("status", certainty.status(count != 0)).field("ignored", ignored);
    json.field("count", count);
    json.field("slots", slots);
  }
};

std::unique_ptr<Result> run(Request& request) {
  const std::uint64_t limit = read_limit(request);
  const BlockId target = request.block_at(request.address());
  auto result = std::make_unique<CutResult>();
  View view(request, *result);
  Namer namer(view.session());
  result->facts = gather_facts(view.session(), namer.block(target));
  result->ignored = view.ignored();
  result->certainty = certainty_of(view.session());
  result->certainty.add_warnings(*result);

  const Graph graph = view.graph().with_all_finalization_cycles(view.progress());
  const Cut cut = minimal_cut(graph, target, view.progress());
  result->count = cut.size();
  for (const Root& root : cut.roots) {
    if (result->slots.size() < limit) result->slots.push_back(list_slot(view.session(), root));
  }
  for (const Reference& slot : cut.references) {
    if (result->slots.size() < limit)
      result->slots.push_back(list_slot(view.session(), namer, slot));
  }
  return result;
}

}  // namespace

Command cut_command() {
  return {.name = "cut",
          .operands = "ADDR",
          .brief = "the fewest slots to clear so that a block is freed",
          .description = "Of the smallest sets it gives the one nearest to the block.",
          .example = "cut doc --ignore stacks",
          .options = {ignore_option(), limit_option("slots")},
          .run = run};
}

}  // namespace inspector
