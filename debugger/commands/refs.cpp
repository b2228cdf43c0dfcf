// refs: every slot that refers to a block, or every block that it refers to.
#include <fmt/core.h>

#include "debugger/commands/common/block_facts.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/referrers.h"
#include "debugger/commands/common/slot_list.h"
#include "debugger/commands/common/tally.h"
#include "debugger/commands/common/view.h"
#include "debugger/render/type_rows.h"

namespace inspector {
namespace {

struct RefsResult : Result {
  BlockFacts facts;
  bool outwards = false;
  std::uint64_t count = 0;
  std::uint64_t weak_count = 0;
  std::vector<ListedSlot> slots;
  std::vector<BlockLabel> targets;  // Outwards, one for each of `slots`.
  Tally rest;                       // Of those that are not listed.

  void write_text(TextWriter& text) const override {
    facts.write_headline(text);
    text.gap();
    if (count == 0) return text.line(outwards ? "It refers to no block" : "Nothing refers to it");
    std::string heading = counted(count, "reference") + (outwards ? " from it" : " to it");
    if (weak_count != 0) heading += fmt::format(", {} weak", format_count(weak_count));
    text.line({heading, Style::kBold});
    if (outwards) {
      write_targets(text);
    } else {
      write_slots(text, slots);
    }
    text.omitted(count - slots.size(), "reference", "--limit", 2);
    rest.write(text, 4);
  }

  void write_targets(TextWriter& text) const {
    Table table;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      table.add({{slots[i].label.title(), Style::kName},
                 {targets[i].title(), Style::kType},
                 address_text(targets[i].address) + slot_remarks(slots[i])});
    }
    text.table(table, 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("block", facts);
    json.field("direction", outwards ? "out" : "in").field("count", count);
    json.field("weak_count", weak_count);
    std::size_t next = 0;
    json.objects("references", slots, [&](const ListedSlot& slot) {
      slot.write_fields(json);
      if (outwards) json.field("target", targets[next++]);
    });
  }
};

class Finder {
 public:
  Finder(Request& request, BlockId block, RefsResult& result)
      : session_(request.session()),
        heap_(session_.heap()),
        block_(block),
        limit_(read_limit(request)),
        tallies_(!request.has("--json")),
        result_(result),
        namer_(session_),
        groups_(session_.names()) {
    result.facts = gather_facts(session_, namer_.block(block));
  }

  void find_targets() {
    for (const Reference& slot : heap_.references_from(block_)) {
      if (count(slot.kind == ReferenceKind::kWeak)) {
        result_.slots.push_back(list_slot(session_, namer_, slot));
        result_.targets.push_back(namer_.block(slot.to));
      } else if (tallies_) {
        result_.rest.add("to " + group_title(slot.to));
      }
    }
  }

  void find_referrers() {
    for (const Root& root : heap_.roots()) {
      if (root.block != block_) continue;
      if (count(false)) {
        result_.slots.push_back(list_slot(session_, root));
      } else if (tallies_) {
        result_.rest.add_root(session_, root);
      }
    }
    for_each_referrer(session_.graph(), block_, session_.progress(),
                      [&](const Reference& slot) { add_referrer(slot); });
    for (const WeakSlot& slot : heap_.weak_slots()) {
      if (heap_.find(slot.value) != block_) continue;
      if (count(true)) {
        result_.slots.push_back(list_slot(session_, namer_, slot));
      } else if (tallies_) {
        result_.rest.add("weak");
      }
    }
  }

 private:
  // Whether there is room to list it.
  bool count(bool is_weak) {
    if (result_.count++ % 1024 == 0) session_.progress().step("listing references", 0);
    result_.weak_count += is_weak ? 1 : 0;
    return result_.slots.size() < limit_;
  }

  std::string group_title(BlockId block) {
    return groups_[groups_.of(block, heap_.block(block).size)].title();
  }

  void add_referrer(const Reference& slot) {
    if (count(false)) {
      result_.slots.push_back(list_slot(session_, namer_, slot));
      result_.slots.back().in_garbage = is_known_garbage(slot.from);
    } else if (tallies_) {
      const SlotLabel label = label_slot(heap_, session_.names(), slot);
      result_.rest.add(fmt::format("in {} {}", group_title(slot.from), label.merged_title()));
    }
  }

  bool is_known_garbage(BlockId block) {
    return tallies_ && heap_.block_count() <= kSmallHeapBlocks && heap_.blind_spots().empty() &&
           !session_.reachability().reachable(block);
  }

  Session& session_;
  const Heap& heap_;
  const BlockId block_;
  const std::uint64_t limit_;
  const bool tallies_;
  RefsResult& result_;
  Namer namer_;
  TypeRows groups_;
};

std::unique_ptr<Result> run(Request& request) {
  const BlockId block = request.block_at(request.address());
  auto result = std::make_unique<RefsResult>();
  result->outwards = request.has("--out");
  Finder finder(request, block, *result);
  if (result->outwards) {
    finder.find_targets();
  } else {
    finder.find_referrers();
  }
  Certainty{request.session().heap().blind_spots()}.add_warnings(*result);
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
