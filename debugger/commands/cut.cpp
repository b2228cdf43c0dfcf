// cut: the fewest slots to clear so that a block can be freed.
#include "debugger/analysis/namer.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/view.h"
#include "debugger/render/facts.h"

namespace inspector {
namespace {

struct CutResult : Result {
  BlockFacts facts;
  std::vector<std::string> ignored;
  Certainty certainty;
  References to_clear;

  void write_text(TextWriter& text) const override {
    write_headline(text, facts);
    text.gap();
    if (to_clear.count == 0) {
      const char* verdict =
          certainty.blind_spots.empty() ? "no root reaches it" : "no root was found";
      return text.line(std::string("Nothing to clear: ") + verdict + ignoring_clause(ignored));
    }
    text.line(Text("To free it, clear ") + Text(counted(to_clear.count, "slot"), Style::kBold) +
              ignoring_clause(ignored) + ":");
    write_slots(text, to_clear.slots);
    text.omitted(to_clear.count - to_clear.slots.size(), "slot", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("block", facts);
    json.field("status", certainty.status(to_clear.count != 0)).field("ignored", ignored);
    json.field("count", to_clear.count);
    json.field("slots", to_clear.slots);
  }
};

std::unique_ptr<Result> run(Request& request) {
  const std::uint64_t limit = read_limit(request);
  const BlockId target = request.block_or_chunk_at(request.address());
  auto result = std::make_unique<CutResult>();
  View& view = request.view().having(target);
  Namer namer(view.session());
  result->facts = gather_facts(view.session(), namer.block(target));
  result->ignored = view.ignored();
  result->certainty = view.certainty();
  warn_of(result->certainty, *result);
  result->to_clear = find_slots_to_clear(view, namer, target, limit);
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
