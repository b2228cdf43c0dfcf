// weak: the weak slots, and which of them are about to be cleared.
#include <fmt/core.h>

#include "debugger/analysis/pinned_keys.h"
#include "debugger/analysis/root_slots.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/pointee.h"
#include "debugger/commands/common/view.h"
#include "debugger/render/explained_path.h"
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
  PinnedKeys pinned;

  void write_text(TextWriter& text) const override {
    Text headline(counted(count, "weak slot"), Style::kBold);
    if (unreachable_count != 0) {
      headline += fmt::format(", of which {} will be cleared", format_count(unreachable_count));
    }
    text.line(headline);
    Table table{{{"slot"}, {"refers to"}, {""}}};
    for (const ListedWeakSlot& weak : slots) {
      std::string remarks = weak.status == "reachable" ? "" : weak.status;
      if (pinned.slots.contains(weak.slot.slot)) remarks = "held by its own value";
      if (weak.has_callback) remarks += remarks.empty() ? "has a callback" : ", has a callback";
      table.add({weak.place(), Pointee{weak.slot.value, weak.target}.text(), remarks});
    }
    text.table(table, 2);
    text.omitted(count - slots.size(), "weak slot", "--limit", 2);
    for (const PinnedKeys::Kind& kind : pinned.commonest) {
      text.gap();
      text.line({counted(kind.count, "key is kept alive only by its own value",
                         "keys are kept alive only by their own values") +
                     (kind.last_slot.empty() ? "" : ", through " + kind.last_slot),
                 Style::kWarning});
      write_path(text, kind.example, "", 2);
    }
    if (!pinned.commonest.empty()) {
      text.line("Such an entry never goes: make the value's reference to its key weak too.");
    }
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", count).field("unreachable_count", unreachable_count);
    json.objects("weak_slots", slots, [&](const ListedWeakSlot& weak) {
      write_fields_of(json, weak.slot);
      json.name("name", weak.variable);
      json.field("block", weak.target);
      json.field("status", weak.status).field("has_callback", weak.has_callback);
      json.field("held_by_its_value", pinned.slots.contains(weak.slot.slot));
    });
    json.field("held_by_its_value_count", pinned.slots.size());
    json.objects("held_by_their_values", pinned.commonest, [&](const PinnedKeys::Kind& kind) {
      json.field("count", kind.count).name("through", kind.last_slot).field("path", kind.example);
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
  result->pinned = find_pinned_keys(session.view(), request.zone());
  if (result->unreachable_count != 0) warn_of(certainty, *result);
  return result;
}

}  // namespace

Command weak_command() {
  return {.name = "weak",
          .brief = "the weak slots",
          .description =
              "Lists each slot that refers to a block without keeping it alive. One whose block is "
              "unreachable will be cleared. On Boehm GC these are the disappearing links. "
              "It also points out the keys of a weak table that only their own values keep alive.",
          .example = "weak",
          .options = {limit_option("slots")},
          .run = run};
}

}  // namespace inspector
