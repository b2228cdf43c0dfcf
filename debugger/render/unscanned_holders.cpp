#include "debugger/render/unscanned_holders.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

namespace inspector {
namespace {

const char* place_name(UnscannedPlace place) {
  constexpr const char* kNames[] = {"unscanned_block", "layout",         "other_zone",
                                    "global",          "thread_storage", "unregistered_thread",
                                    "malloc",          "scanned_block",  "scanned_thread"};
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

const char* cpp_fix(UnscannedPlace place) {
  const bool takes_root = place == UnscannedPlace::kGlobal ||
                          place == UnscannedPlace::kThreadStorage ||
                          place == UnscannedPlace::kMalloc;
  return takes_root ? "make it an autogc::Root" : libauto_fix(place);
}

std::optional<std::string> disguise_name(Disguise disguise) {
  if (disguise == Disguise::kNone) return std::nullopt;
  return disguise == Disguise::kTag ? "tag" : "misalignment";
}

// Empty if there is nothing to fix.
std::string fix_for(const UnscannedHolders& holders, const UnscannedHolder& holder) {
  return holders.may_be_roots ? "" : fix_for(holders.advice, holder);
}

Text describe_place(const UnscannedHolder& holder) {
  if (const auto& block = holder.block) {
    Text text = text_of(block->label) + " " + Text(holder.field.title(), Style::kName);
    if (holder.place == UnscannedPlace::kUnscannedBlock) text += ", an unscanned block";
    if (holder.place == UnscannedPlace::kSkippedWord) text += ", a word that its layout skips";
    if (holder.place == UnscannedPlace::kOtherZone) {
      text += fmt::format(", in zone \"{}\"", block->zone);
    }
    return block->site.empty() ? text : text + " (from " + short_location(block->site[0]) + ")";
  }
  const RootLabel& label = holder.outside;
  const Text variable(label.variable(), Style::kName);
  const std::string state =
      holder.place == UnscannedPlace::kUnregisteredThread ? "unregistered " : "";
  if (holder.slot == 0) return state + holder.whereabouts + ", register " + variable;
  if (holder.place != UnscannedPlace::kMalloc) return state + text_of(label);
  if (variable.empty()) return address_text(holder.slot) + ", " + holder.whereabouts;
  const std::string line = format_line(label.name.file, label.name.line);
  return "malloc memory " + address_text(holder.slot) + ": " + variable +
         (line.empty() ? "" : " (" + line + ")");
}

Text heading_for(const UnscannedHolders& holders) {
  const char* lead = holders.count == 1 ? "leads" : "lead";
  if (holders.may_be_roots) {
    return {fmt::format("{} that the program's code may mark from {} to it:",
                        counted(holders.count, "slot"), lead),
            Style::kBold};
  }
  const bool has_disguise = std::ranges::any_of(
      holders.listed, [](const UnscannedHolder& one) { return one.disguise != Disguise::kNone; });
  return {
      fmt::format("But {} that the collector {} still {} to it:", counted(holders.count, "slot"),
                  has_disguise ? "misses" : "does not scan", lead),
      Style::kBad};
}

}  // namespace

std::string fix_for(Advice advice, const UnscannedHolder& holder) {
  const auto fix_place = advice == Advice::kBoehm ? boehm_fix
                         : advice == Advice::kCpp ? cpp_fix
                                                  : libauto_fix;
  if (holder.disguise == Disguise::kNone) return fix_place(holder.place);
  const std::string fix = holder.disguise == Disguise::kTag
                              ? "move the tag to the low bits, or keep a plain copy of the pointer"
                              : "align the pointer to 8 bytes, or keep an aligned copy";
  switch (holder.place) {
    case UnscannedPlace::kUnscannedBlock:
    case UnscannedPlace::kOtherZone:
    case UnscannedPlace::kUnregisteredThread:
    case UnscannedPlace::kMalloc:
      return fix + "; and " + fix_place(holder.place);
    default:
      return fix + ", in a scanned slot";
  }
}

Text text_of(const UnscannedHolder& holder) {
  Text text = describe_place(holder);
  if (holder.disguise == Disguise::kTag) {
    text += fmt::format(", with a tag in its top bits ({:#018x})", holder.tag);
  } else if (holder.disguise == Disguise::kMisalignment) {
    text += ", not aligned to 8 bytes";
  }
  return text;
}

void write_holder_fields(JsonWriter& json, const UnscannedHolder& holder, const std::string& fix) {
  const RootName& name = holder.outside.name;
  json.field("kind", place_name(holder.place));
  json.address("slot", unless_zero(holder.slot));
  json.address("value", holder.value).name("name", name.name);
  json.name("field", (holder.block ? holder.field.name : name.member).field)
      .name("file", name.file);
  json.field("line", unless_zero(name.line));
  json.field("thread", name.thread_number);
  json.field("holder", holder.block ? std::optional(holder.block->label) : std::nullopt);
  json.field("description", text_of(holder).plain()).name("fix", fix);
  json.field("disguise", disguise_name(holder.disguise));
  json.address("tag", unless_zero(holder.tag)).name("doubt", holder.doubt);
}

void write_unscanned_holders(TextWriter& text, const UnscannedHolders& holders,
                             std::size_t max_lines) {
  if (holders.count == 0) return;
  text.gap();
  text.line(heading_for(holders));
  std::set<std::string> fixes_given;
  std::size_t shown = 0;
  for (std::size_t lines = 0; shown < holders.listed.size(); ++shown) {
    const UnscannedHolder& holder = holders.listed[shown];
    lines += holder.path.lines.size() + (holder.doubt.empty() ? 2 : 3);
    if (shown != 0 && lines > max_lines) break;
    const std::string lead = fmt::format("{}. ", shown + 1);
    text.line(Text(lead, Style::kBold) + text_of(holder));
    if (!holder.doubt.empty()) text.line(Text(holder.doubt, Style::kWarning), lead.size());
    write_hops(text, holder.path, lead.size() + 2);
    if (const std::string fix = fix_for(holders, holder);
        !fix.empty() && fixes_given.insert(fix).second) {
      text.line(Text("fix: ", Style::kGood) + fix, lead.size());
    }
  }
  text.omitted(holders.count - shown, "slot", "--max-paths");
}

void write_fields_of(JsonWriter& json, const UnscannedHolders& holders) {
  json.field("unscanned_holder_count", holders.count);
  json.objects("unscanned_holders", holders.listed, [&](const UnscannedHolder& holder) {
    write_holder_fields(json, holder, fix_for(holders, holder));
    json.field("path", holder.path);
  });
}

void draw_unscanned_holders(Diagram& diagram, const UnscannedHolders& holders) {
  for (const UnscannedHolder& holder : holders.listed) {
    const std::string key = text_of(holder).plain();
    diagram.add_node(key, NodeRole::kDoubtfulRoot, {key});
    diagram.add_path(holder.path);
    diagram.add_edge(key, hex(holder.path.hops.front().block.address),
                     holders.may_be_roots ? "may be a root" : "not scanned", true);
  }
}

}  // namespace inspector
