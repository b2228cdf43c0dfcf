// globals: the registered root slots.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/root_slots.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/pointee.h"

namespace inspector {
namespace {

struct GlobalSlot {
  RootLabel place;
  Pointee pointee;
  std::string zone;  // That it is registered with; empty for one that is only scanned.
  bool is_registered = false;
  bool keeps_alive = false;
};

struct RegisteredRange {
  std::string_view kind;
  AddressRange range;
  std::string zone;
};

struct GlobalsResult : Result {
  std::uint64_t registered_count = 0;
  std::uint64_t scanned_count = 0;
  bool lists_scanned = false;
  bool among_zones = false;
  std::vector<GlobalSlot> slots;
  std::uint64_t range_count = 0;
  std::vector<RegisteredRange> ranges;

  std::uint64_t count() const { return registered_count + (lists_scanned ? scanned_count : 0); }

  void write_text(TextWriter& text) const override {
    text.line({counted(registered_count, "registered root slot"), Style::kBold});
    Table table{{{"slot"}, {"name"}, {"zone"}, {"holds"}}};
    for (const GlobalSlot& slot : slots) {
      Text name(slot.place.variable(), Style::kName);
      const RootName& known = slot.place.name;
      if (known.thread_number) name += fmt::format(" in thread {}", *known.thread_number);
      if (!known.file.empty()) name += " (" + format_line(known.file, known.line) + ")";
      Text holds = slot.pointee.text();
      if (!slot.is_registered) holds += Text("  (scanned, not registered)", Style::kFaint);
      if (slot.pointee.block && !slot.keeps_alive) {
        holds += Text("  (which it does not keep alive)", Style::kWarning);
      }
      table.add({address_text(slot.place.slot), name, among_zones ? slot.zone : "", holds});
    }
    text.table(table, 2);
    text.omitted(count() - slots.size(), "slot", "--limit", 2);
    if (!lists_scanned && scanned_count != 0) {
      text.line(counted(scanned_count, "other word of scanned global data points",
                        "other words of scanned global data point") +
                " into the heap; --all shows them");
    }
    Table range_table;
    for (const RegisteredRange& one : ranges) {
      range_table.add({one.kind, address_text(one.range.begin), format_bytes(one.range.size()),
                       among_zones ? one.zone : ""});
    }
    if (range_count == 0) return;
    text.gap();
    text.line({counted(range_count, "registered range"), Style::kBold});
    text.table(range_table, 2);
    text.omitted(range_count - ranges.size(), "range", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", count()).field("registered_count", registered_count);
    json.field("scanned_count", scanned_count);
    json.objects("globals", slots, [&](const GlobalSlot& slot) {
      write_fields_of(json, slot.place);
      slot.pointee.write_fields(json);
      json.field("registered", slot.is_registered).name("zone", slot.zone);
      json.field("keeps_alive", slot.keeps_alive);
    });
    json.field("range_count", range_count);
    json.objects("ranges", ranges, [&](const RegisteredRange& one) {
      json.field("kind", one.kind).address("begin", one.range.begin).address("end", one.range.end);
      json.field("zone", one.zone);
    });
  }
};

std::unique_ptr<Result> run(Request& request) {
  Session& session = request.session();
  const Heap& heap = session.heap();
  auto result = std::make_unique<GlobalsResult>();
  result->lists_scanned = request.has("--all");
  result->among_zones = heap.zones().size() > 1;

  const auto [registered, scanned] = find_global_slots(heap, request.zone());
  result->registered_count = registered.slots.size();
  result->scanned_count = scanned.size();

  const std::uint64_t limit = read_limit(request);
  for (const auto& [kind, range, zone] : registered.ranges) {
    if (result->range_count++ < limit)
      result->ranges.push_back({kind, range, heap.zones().at(zone).name});
  }
  Namer namer(session);
  const std::uint64_t listed = std::min(result->count(), limit);
  const auto list = [&](const Root& root, const std::string& zone) {
    if (result->slots.size() == listed) return;
    session.progress().step("naming slots", double(result->slots.size()) / double(listed));
    result->slots.push_back({label_root(session, root), find_pointee(session, namer, root.value),
                             zone, root.exact, root.block != kNoBlock});
  };
  for (const auto& [root, zone] : registered.slots) list(root, heap.zones().at(zone).name);
  for (const Root& root : scanned) list(root, "");
  return result;
}

}  // namespace

Command globals_command() {
  return {.name = "globals",
          .brief = "the registered root slots",
          .description =
              "Lists each slot with what it holds, and then the registered ranges. A plain zone "
              "also scans every module's data, whether or not it is registered.",
          .example = "globals --all",
          .options = {{"--all", "", "add the scanned words of global data that point to blocks"},
                      limit_option("slots")},
          .run = run};
}

}  // namespace inspector
