#include "debugger/commands/common/unscanned_holders.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "debugger/commands/common/block_facts.h"
#include "debugger/commands/common/namer.h"
#include "debugger/commands/describe_address.h"
#include "debugger/symbols/thread_storage.h"

namespace inspector {
namespace {

// Naming is what tells a likely holder from an unlikely one, so more are named than are listed.
constexpr std::size_t kMostNamed = 200;

const char* place_name(UnscannedPlace place) {
  constexpr const char* kNames[] = {"unscanned_block", "layout",         "other_zone",
                                    "global",          "thread_storage", "unregistered_thread",
                                    "malloc"};
  return kNames[static_cast<std::size_t>(place)];
}

const char* libauto_fix(UnscannedPlace place) {
  constexpr const char* kFixes[] = {
      "allocate the holder as a scanned block (AUTO_MEMORY_SCANNED)",
      "mark this word as a pointer in the holder's layout",
      "allocate both in one zone, or retain the block (auto_zone_retain)",
      "register the global with auto_zone_add_root(), or make it an autogc::Root",
      "register the slot with auto_zone_add_root(), or retain the block (auto_zone_retain)",
      "call auto_zone_register_thread() on that thread before it uses the heap",
      "retain the block (auto_zone_retain), or register the slot (auto_zone_add_root)"};
  return kFixes[static_cast<std::size_t>(place)];
}

const char* boehm_fix(UnscannedPlace place) {
  constexpr const char* kFixes[] = {
      "allocate the holder with GC_MALLOC, not GC_MALLOC_ATOMIC",
      "mark this word as a pointer in the holder's descriptor",
      "allocate both in one heap",
      "add the global with GC_add_roots(), and point at the block's start",
      "keep the pointer in a global or in GC_MALLOC_UNCOLLECTABLE memory too",
      "create that thread with GC_pthread_create(), or call GC_register_my_thread()",
      "allocate the holder with GC_MALLOC_UNCOLLECTABLE, or add it with GC_add_roots()"};
  return kFixes[static_cast<std::size_t>(place)];
}

class Describer {
 public:
  explicit Describer(Session& session) : session_(session), namer_(session) {
    const ThreadStorage storage(session.symbols());
    for (const Thread& thread : session.target().threads()) {
      for (const auto& block : storage.blocks(thread.find_register("fs_base").value_or(0))) {
        thread_storage_.push_back(block.range);
      }
    }
    on_boehm_calls_ = !is_libauto(session.heap()) || session.symbols().find("GC_malloc");
  }

  UnscannedHolder describe(const UnscannedPointer& pointer) {
    UnscannedHolder holder{pointer.place, pointer.slot, pointer.value};
    if (pointer.holder != kNoBlock) {
      describe_in_heap(pointer, holder);
    } else {
      describe_outside(pointer, holder);
    }
    holder.fix = on_boehm_calls_ ? boehm_fix(holder.place) : libauto_fix(holder.place);
    return holder;
  }

 private:
  void describe_in_heap(const UnscannedPointer& pointer, UnscannedHolder& holder) {
    const BlockFacts facts = gather_facts(session_, namer_.block(pointer.holder));
    const SlotLabel slot = namer_.slot(
        {pointer.holder, pointer.to, pointer.slot - facts.block.address, pointer.value});
    holder.holder = facts.label;
    holder.name.member = slot.name;
    holder.description = facts.label.text() + " " + Text(slot.title(), Style::kName);
    holder.description += pointer.place == UnscannedPlace::kUnscannedBlock ? ", an unscanned block"
                          : pointer.place == UnscannedPlace::kSkippedWord
                              ? ", a word that its layout skips"
                              : fmt::format(", in zone \"{}\"", facts.zone);
    if (!facts.site.empty()) holder.description += " (from " + short_location(facts.site[0]) + ")";
  }

  void describe_outside(const UnscannedPointer& pointer, UnscannedHolder& holder) {
    if (pointer.slot == 0) {
      holder.name.name = pointer.register_name;
      holder.description = "unregistered " + describe_thread(session_, pointer.thread) +
                           ", register " + Text(pointer.register_name, Style::kName);
      return;
    }
    holder.name = session_.names().outside_slot(pointer.slot).value_or(RootName{});
    RootLabel label{.slot = pointer.slot, .thread = pointer.thread, .name = holder.name};
    if (pointer.place == UnscannedPlace::kUnregisteredThread) {
      label.kind = is_thread_storage(pointer.slot) ? RootKind::kThreadStorage : RootKind::kStack;
      holder.description = "unregistered " + label.text();
    } else if (is_thread_storage(pointer.slot)) {
      holder.place = UnscannedPlace::kThreadStorage;
      label.kind = RootKind::kThreadStorage;
      holder.description = label.text();
    } else if (session_.symbols().module_at(pointer.slot)) {
      holder.place = UnscannedPlace::kGlobal;
      holder.description = label.text();
    } else if (label.variable().empty()) {
      holder.description =
          address_text(pointer.slot) + ", " + describe_address(session_, pointer.slot);
    } else {
      holder.description = "malloc memory " + address_text(pointer.slot) + ": " +
                           Text(label.variable(), Style::kName);
      const std::string line = format_line(holder.name.file, holder.name.line);
      if (!line.empty()) holder.description += " (" + line + ")";
    }
  }

  bool is_thread_storage(Address slot) const {
    return std::any_of(thread_storage_.begin(), thread_storage_.end(),
                       [&](AddressRange range) { return range.contains(slot); });
  }

  Session& session_;
  Namer namer_;
  std::vector<AddressRange> thread_storage_;
  bool on_boehm_calls_ = false;
};

// Lower is likelier to be a pointer that the program means to use.
int unlikeliness(const UnscannedHolder& holder) {
  if (!holder.name.doubt.empty() || !holder.name.member.doubt.empty()) return 2;
  return holder.holder || !holder.name.name.empty() ? 0 : 1;
}

}  // namespace

void UnscannedHolders::write_text(TextWriter& text, std::size_t max_lines) const {
  if (count == 0) return;
  text.gap();
  text.line({fmt::format("But {} the collector does not scan still {} to it:",
                         counted(count, "slot that", "slots that"), count == 1 ? "leads" : "lead"),
             Style::kBad});
  std::set<std::string> fixes_given;
  std::size_t shown = 0;
  for (std::size_t lines = 0; shown < listed.size(); ++shown) {
    const UnscannedHolder& holder = listed[shown];
    lines += holder.path.lines.size() + 2;
    if (shown != 0 && lines > max_lines) break;
    const std::string lead = fmt::format("{}. ", shown + 1);
    text.line(Text(lead, Style::kBold) + holder.description);
    write_hops(text, holder.path, lead.size() + 2);
    if (fixes_given.insert(holder.fix).second) {
      text.line(Text("fix: ", Style::kGood) + holder.fix, lead.size());
    }
  }
  text.omitted(count - shown, "slot", "--max-paths");
}

void UnscannedHolders::write_fields(JsonWriter& json) const {
  json.field("unscanned_holder_count", count);
  json.objects("unscanned_holders", listed, [&](const UnscannedHolder& holder) {
    json.field("kind", place_name(holder.place));
    json.address("slot", holder.slot == 0 ? std::nullopt : std::optional(holder.slot));
    json.address("value", holder.value).name("name", holder.name.name);
    json.name("field", holder.name.member.field).name("file", holder.name.file);
    json.field("line", holder.name.line > 0 ? std::optional(holder.name.line) : std::nullopt);
    json.field("thread", holder.name.thread_number);
    json.field("holder", holder.holder);
    json.field("description", holder.description.plain()).field("fix", holder.fix);
    json.object("path", [&] { write_path_fields(json, holder.path); });
  });
}

void UnscannedHolders::draw(Diagram& diagram) const {
  for (const UnscannedHolder& holder : listed) {
    const std::string& key = holder.description.plain();
    diagram.add_node(key, NodeRole::kDoubtfulRoot, {key});
    diagram.add_path(holder.path, "unreachable");
    diagram.add_edge(key, hex(holder.path.hops.front().block.address), "not scanned", true);
  }
}

UnscannedHolders find_unscanned_holders(View& view, const RootSearch& search, std::size_t most,
                                        const PathLimits& limits) {
  const std::span<const BlockId> garbage = search.visited();
  FlatArray<UnscannedPointer> pointers = find_unscanned_pointers(view, garbage);
  UnscannedHolders holders{pointers.size()};
  if (pointers.empty()) return holders;

  FlatArray<std::uint32_t> place_of(view.heap().block_count());
  for (std::uint32_t place = 0; place < garbage.size(); ++place) place_of[garbage[place]] = place;
  std::stable_sort(pointers.begin(), pointers.end(),
                   [&](const auto& a, const auto& b) { return place_of[a.to] < place_of[b.to]; });
  Describer describer(view.session());
  for (std::size_t i = 0; i < std::min(pointers.size(), std::max(most, kMostNamed)); ++i) {
    view.progress().step("naming holders", double(i) / double(pointers.size()));
    holders.listed.push_back(describer.describe(pointers[i]));
  }
  std::stable_sort(holders.listed.begin(), holders.listed.end(),
                   [](const auto& a, const auto& b) { return unlikeliness(a) < unlikeliness(b); });
  holders.listed.resize(std::min(holders.listed.size(), most));
  for (UnscannedHolder& holder : holders.listed) {
    const Path path = search.path_from_visited(place_of[view.heap().find(holder.value)]);
    holder.path = explain_path(view.graph(), view.names(), path, view.progress(), limits);
  }
  return holders;
}

}  // namespace inspector
