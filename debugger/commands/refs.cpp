// refs: every slot that refers to a block, or every block that it refers to.
#include <fmt/core.h>

#include "debugger/analysis/namer.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/view.h"
#include "debugger/render/facts.h"

namespace inspector {
namespace {

struct RefsResult : Result {
  BlockFacts facts;
  bool outwards = false;
  References found;

  void write_text(TextWriter& text) const override {
    write_headline(text, facts);
    text.gap();
    if (found.count == 0)
      return text.line(outwards ? "It refers to no block" : "Nothing refers to it");
    std::string heading = counted(found.count, "reference") + (outwards ? " from it" : " to it");
    if (found.weak_count != 0) heading += fmt::format(", {} weak", format_count(found.weak_count));
    text.line({heading, Style::kBold});
    if (outwards) {
      write_targets(text);
    } else {
      write_slots(text, found.slots);
    }
    text.omitted(found.count - found.slots.size(), "reference", "--limit", 2);
    write_tally(text, found.rest, 4);
  }

  void write_targets(TextWriter& text) const {
    Table table;
    for (std::size_t i = 0; i < found.slots.size(); ++i) {
      table.add({{found.slots[i].label.title(), Style::kName},
                 {found.targets[i].title(), Style::kType},
                 address_text(found.targets[i].address) + slot_remarks(found.slots[i])});
    }
    text.table(table, 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("block", facts);
    json.field("direction", outwards ? "out" : "in").field("count", found.count);
    json.field("weak_count", found.weak_count);
    std::size_t next = 0;
    json.objects("references", found.slots, [&](const ListedSlot& slot) {
      write_fields_of(json, slot);
      if (outwards) json.field("target", found.targets[next++]);
    });
  }
};

std::unique_ptr<Result> run(Request& request) {
  const BlockId block = request.block_or_chunk_at(request.address());
  auto result = std::make_unique<RefsResult>();
  result->outwards = request.has("--out");
  View& view = request.view().having(block);
  Namer namer(view.session());
  result->facts = gather_facts(view.session(), namer.block(block));
  result->found = find_references(view, namer, block,
                                  {result->outwards, read_limit(request), !request.has("--json")});
  warn_of(Certainty{request.session().heap().blind_spots()}, *result);
  return result;
}

}  // namespace

Command refs_command() {
  return {.name = "refs",
          .operands = "ADDR",
          .brief = "every slot that refers to a block, or what the block refers to",
          .description = "Roots come first, then slots in blocks, then weak slots.",
          .example = "refs doc",
          .options = {{"--out", "", "list what the block refers to"}, limit_option("references")},
          .run = run};
}

}  // namespace inspector
