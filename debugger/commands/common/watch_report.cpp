#include "debugger/commands/common/watch_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/namer.h"
#include "debugger/analysis/program_frame.h"
#include "debugger/commands/common/require_libauto.h"
#include "debugger/commands/common/watches.h"
#include "debugger/heap/libauto/history.h"
#include "debugger/render/dangling_pointers.h"

namespace inspector {
namespace {

using auto_heap::format::EventKind;

constexpr std::size_t kMostHoldersInText = 5;
constexpr std::size_t kMostHoldersInJson = 1000;

struct Event {
  std::string_view kind;  // As in JSON.
  Address address = 0;
  std::string title;

  // For the end of a block:
  std::optional<NamedEnding> ending;
  std::vector<SourceLocation> site;
  bool is_kept = false;
  DanglingPointers pointers;

  // For a new reference:
  Address slot = 0;
  Text what;  // "stored in Listener 0x7f10 .doc"
};

struct StopReport : Result {
  std::vector<Event> events;
  std::string thread;
  std::optional<ProgramFrame> frame;

  std::string place() const {
    return frame ? thread + ", in " + describe_location(frame->location) : thread;
  }

  void write_end(TextWriter& text, const Event& event, const Text& block) const {
    if (event.ending->kind == EndKind::kExplicitFree) {
      text.line(block + Text(" is being freed", Style::kBad) + " by " + place());
    } else {
      text.line(block + Text(" was found dead", Style::kBad) + " by " +
                describe_ending(*event.ending));
    }
    if (!event.site.empty()) text.line("allocated in " + describe_site(event.site));
    if (event.is_kept)
      text.line("a finalizer still needs it, so it is kept, and the watch goes on");
    write_dangling_pointers(text, event.pointers);
  }

  void write_text(TextWriter& text) const override {
    if (events.empty()) text.line("no watch has stopped " + thread);
    for (const Event& event : events) {
      const Text block = Text(event.title, Style::kType) + " " + address_text(event.address);
      text.gap();
      if (event.ending) {
        write_end(text, event, block);
      } else {
        text.line(block + " was " + event.what + " by " + place());
      }
    }
  }

  void write_json(JsonWriter& json) const override {
    json.objects("events", events, [&](const Event& event) {
      json.field("kind", event.kind).address("address", event.address).field("title", event.title);
      if (!event.ending) {
        json.address("slot", unless_zero(event.slot)).field("description", event.what.plain());
        return;
      }
      write_site_fields(json, event.site);
      write_ending_fields(json, event.ending);
      json.field("kept_for_finalizer", event.is_kept);
      write_fields_of(json, event.pointers);
    });
    json.field("frame", frame ? std::optional(frame->number) : std::nullopt);
    write_location_fields(json, frame ? frame->location : SourceLocation());
  }
};

Text describe_slot(Session& session, Address slot, bool is_owner) {
  if (const BlockId holder = session.heap().find(slot); holder != kNoBlock) {
    const BlockLabel label = Namer(session).block(holder);
    const std::uint64_t offset = slot - label.address;
    const SlotLabel field{.offset = offset, .name = session.names().slot(holder, offset)};
    return is_owner ? text_of(label) : text_of(label) + " " + Text(field.title(), Style::kName);
  }
  const RootLabel outside{.name = session.names().outside_slot(slot).value_or(RootName())};
  // While a vector grows, only the standard library's own variables lead to its new memory.
  return outside.variable().empty() || outside.name.name.starts_with("__")
             ? address_text(slot)
             : Text(outside.variable(), Style::kName);
}

void describe_reference(Session& session, EventKind kind, Event& event) {
  if (kind == EventKind::kRetain) {
    event.kind = "retain";
    event.what = "retained";
  } else if (kind == EventKind::kAssociation) {
    event.kind = "association";
    event.what = "associated with " + describe_slot(session, event.slot, true);
  } else {
    const bool is_root = kind == EventKind::kRootStore;
    event.kind = is_root ? "root" : "store";
    event.what = (is_root ? "stored in the root " : "stored in ") +
                 describe_slot(session, event.slot, false);
  }
}

std::vector<Event> read_libautos_event(Session& session, std::uint64_t os_id,
                                       std::size_t most_holders) {
  const auto_heap::LibautoHeap& heap = require_libauto(session, "watches");
  const auto known = std::ranges::find(heap.known_threads(), os_id,
                                       [](const auto& one) { return one.thread.os_id; });
  if (known == heap.known_threads().end() || known->entry == nullptr) return {};
  const auto_heap::format::WatchEvent& recorded = known->entry->record.watch_event;
  const BlockId block = heap.find(-recorded.negated_block);
  if (recorded.what.kind == EventKind::kNone || block == kNoBlock) return {};
  const BlockFacts facts = gather_facts(session, Namer(session).block(block));
  Event event{
      .address = facts.block.address, .title = facts.label.title(), .slot = -recorded.negated_slot};
  const std::optional<Ending> ending = ending_of(heap, recorded.what);
  if (!ending) {
    describe_reference(session, recorded.what.kind, event);
    return {event};
  }
  event.kind = ending->kind == EndKind::kExplicitFree ? "freed" : "dead";
  event.ending = name_ending(session, *ending);
  event.site = facts.site;
  event.is_kept = recorded.is_kept != 0;
  // What is kept for a finalizer is reachable again, and so are the blocks that point to it.
  event.pointers = find_dangling_pointers(
      session.view(), heap.extent(block), facts.block.zone,
      event.is_kept ? std::nullopt : std::optional(ending->kind), most_holders);
  return {event};
}

std::vector<Event> take_unmarked(Request& request, std::size_t most_holders) {
  Session& session = request.session();
  std::vector<Event> events;
  for (const MarkWatch& watch : std::vector(request.stopper().mark_watches())) {
    const auto mark = session.target().read_value<std::uint8_t>(watch.place.mark);
    if (!mark || (*mark & watch.place.mask) != 0) continue;
    const auto number = session.target().read_value<std::uint64_t>(watch.place.counter);
    events.push_back({.kind = "dead",
                      .address = watch.extent.begin,
                      .title = watch.title,
                      .ending = NamedEnding{EndKind::kFull, number.value_or(0)},
                      .pointers = find_dangling_pointers(session.view(), watch.extent, 0,
                                                         EndKind::kFull, most_holders)});
    Watches(request).remove(watch.extent.begin);
  }
  return events;
}

}  // namespace

std::unique_ptr<Result> report_stop(Request& request) {
  Stopper& stopper = request.stopper();
  Session& session = request.session();
  const std::uint64_t os_id = stopper.selected_thread();
  const std::size_t most_holders = request.has("--json") ? kMostHoldersInJson : kMostHoldersInText;
  auto report = std::make_unique<StopReport>();
  report->thread = describe_thread(session, os_id);
  report->events = session.heap().capabilities().reports_to_debugger
                       ? read_libautos_event(session, os_id, most_holders)
                       : take_unmarked(request, most_holders);
  const std::vector<Thread>& threads = session.target().threads();
  const auto thread = std::ranges::find(threads, os_id, &Thread::os_id);
  if (report->events.empty() || thread == threads.end()) return report;
  report->frame = find_program_frame(session, *thread);
  if (report->frame) stopper.show_frame(report->frame->number);
  return report;
}

}  // namespace inspector
