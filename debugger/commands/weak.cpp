// weak: the weak slots, and which of them are about to be cleared.
#include <fmt/core.h>

#include "debugger/analysis/root_slots.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/pointee.h"
#include "debugger/commands/common/view.h"
#include "debugger/render/facts.h"

namespace inspector {
namespace {

struct ListedWeakSlot {
  ListedSlot slot;
  std::string variable;  // Of a slot outside the heap.
  BlockLabel target;
  bool has_callback = false;
  std::string status;  // Of the target.

  Text place() const {
    if (slot.holder) return text_of(*slot.holder) + " " + Text(slot.label.title(), Style::kName);
    return variable.empty() ? Text(slot.place) : Text(variable, Style::kName);
  }
};

struct WeakResult : Result {
  std::uint64_t count = 0;
  std::uint64_t unreachable_count = 0;
  std::vector<ListedWeakSlot> slots;

  void write_text(TextWriter& text) const override {
    Text headline(counted(count, "weak slot"), Style::kBold);
    if (unreachable_count != 0) {
      headline += fmt::format(", of which {} will be cleared", format_count(unreachable_count));
    }
    text.line(headline);
    Table table{{{"slot"}, {"refers to"}, {""}}};
    for (const ListedWeakSlot& weak : slots) {
      std::string remarks = weak.status == "reachable" ? "" : weak.status;
      if (weak.has_callback) remarks += remarks.empty() ? "has a callback" : ", has a callback";
      table.add({weak.place(), Pointee{weak.slot.value, weak.target}.text(), remarks});
    }
    text.table(table, 2);
    text.omitted(count - slots.size(), "weak slot", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", count).field("unreachable_count", unreachable_count);
    json.objects("weak_slots", slots, [&](const ListedWeakSlot& weak) {
      write_fields_of(json, weak.slot);
      json.name("name", weak.variable);
      json.field("block", weak.target);
      json.field("status", weak.status).field("has_callback", weak.has_callback);
    });
  }
};

std::unique_ptr<Result> run(Request& request) {
  Session& session = request.session();
  const Heap& heap = session.heap();
  auto result = std::make_unique<WeakResult>();
  const Certainty certainty = session.view().certainty();
  const std::uint64_t limit = read_limit(request);
  Namer namer(session);
  for (const WeakSlot& slot : heap.weak_slots()) {
    const BlockId target = heap.find(slot.value);
    if (target == kNoBlock || !is_in_zone(heap, slot.value, request.zone())) continue;
    const std::string_view status =
        certainty.status(session.view().reachability().reachable(target));
    result->unreachable_count += status == "unreachable";
    if (result->count++ >= limit) continue;
    session.progress().step("naming slots", 0);
    const ListedSlot listed = list_slot(session, namer, slot);
    const BlockLabel label = namer.block(target);
    const auto name =
        listed.holder ? std::optional<RootName>() : session.names().outside_slot(slot.slot);
    const std::string variable = name ? RootLabel{.name = *name}.variable() : "";
    result->slots.push_back({listed, variable, label, slot.has_callback, std::string(status)});
  }
  if (result->unreachable_count != 0) warn_of(certainty, *result);
  return result;
}

}  // namespace

Command weak_command() {
  return {.name = "weak",
          .brief = "the weak slots",
          .description =
              "Lists each slot that refers to a block without keeping it alive. One whose block is "
              "unreachable will be cleared. On Boehm GC these are the disappearing links.",
          .example = "weak",
          .options = {limit_option("slots")},
          .run = run};
}

}  // namespace inspector
