#include "debugger/render/dangling_pointers.h"

#include <fmt/core.h>

#include <set>

#include "debugger/render/unscanned_holders.h"

namespace inspector {
namespace {

std::string_view kind_name(EndKind kind) {
  constexpr std::string_view kNames[] = {"full", "generational", "local"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string fix_for(const DanglingPointers& pointers, const DanglingPointer& pointer) {
  switch (pointer.cause) {
    case DanglingCause::kNotScanned:
      return fix_for(pointers.advice, pointer.holder);
    case DanglingCause::kMissedBarrier:
      return pointers.advice == Advice::kCpp
                 ? "its store had no barrier: make the field an autogc::Member"
                 : "its store had no barrier: store it with auto_zone_set_write_barrier()";
    case DanglingCause::kNotCleared:
      return "clear the slot before the block is freed, or leave the block to the collector";
    case DanglingCause::kUnknown:
      break;
  }
  return {};
}

}  // namespace

std::string describe_ending(const NamedEnding& ending) {
  if (ending.kind == EndKind::kExplicitFree) {
    return "an explicit free on " + ending.thread +
           (ending.site.empty() ? "" : ", in " + describe_location(ending.site.front()));
  }
  return fmt::format("{}{} collection {}", ending.thread.empty() ? "" : ending.thread + "'s ",
                     kind_name(ending.kind), format_count(ending.collection));
}

void write_ending_fields(JsonWriter& json, const std::optional<NamedEnding>& ending) {
  json.name("freed_by", ending ? describe_ending(*ending) : "");
  json.name("free_site", ending && !ending->site.empty() ? short_location(ending->site[0]) : "");
  json.object_or_null("collection", ending && ending->kind != EndKind::kExplicitFree, [&] {
    json.field("kind", kind_name(ending->kind)).field("number", ending->collection);
    json.field("thread", ending->thread_number);
  });
}

void write_dangling_pointers(TextWriter& text, const DanglingPointers& pointers) {
  if (pointers.count == 0) return text.line("no live slot points to it");
  text.gap();
  text.line(
      {counted(pointers.count, "slot still points", "slots still point") + " to it:", Style::kBad});
  std::set<std::string> fixes_given;
  for (const DanglingPointer& pointer : pointers.listed) {
    const std::string lead = fmt::format("{}. ", &pointer - pointers.listed.data() + 1);
    const Text place = text_of(pointer.holder);
    const std::string& stored_at = pointer.holder.field.stored_at;
    text.line(Text(lead, Style::kBold) + place +
              (stored_at.empty() ? "" : ", stored at " + stored_at));
    if (const std::string& doubt = pointer.holder.doubt; !place.plain().ends_with(doubt)) {
      text.line(Text(doubt, Style::kWarning), lead.size());
    }
    if (const std::string fix = fix_for(pointers, pointer);
        !fix.empty() && fixes_given.insert(fix).second) {
      text.line(Text("fix: ", Style::kGood) + fix, lead.size());
    }
  }
  text.omitted(pointers.count - pointers.listed.size(), "slot", "--json");
}

void write_fields_of(JsonWriter& json, const DanglingPointers& pointers) {
  json.field("holder_count", pointers.count);
  json.objects("holders", pointers.listed, [&](const DanglingPointer& pointer) {
    write_holder_fields(json, pointer.holder, fix_for(pointers, pointer));
    json.name("stored_at", pointer.holder.field.stored_at);
  });
}

std::string describe_what_it_was(const FreedFacts& freed) {
  if (freed.type.empty()) return "a block of " + format_bytes(freed.extent.size());
  return (std::string_view("AEIOUaeiou").find(freed.type[0]) != std::string_view::npos ? "an "
                                                                                       : "a ") +
         freed.type;
}

void write_freed(TextWriter& text, const FreedFacts& freed) {
  text.line(address_text(freed.extent.begin) + " was " +
            Text(describe_what_it_was(freed), Style::kType) +
            (freed.site.empty() ? "" : ", allocated in " + describe_location(freed.site.front())));
  text.line(Text("freed", Style::kBad) +
            (freed.ending ? " by " + describe_ending(*freed.ending) : ""));
  write_dangling_pointers(text, freed.pointers);
}

void write_fields_of(JsonWriter& json, const FreedFacts& freed) {
  json.address("address", freed.extent.begin).field("size", freed.extent.size());
  json.name("type", freed.type);
  write_site_fields(json, freed.site);
  write_ending_fields(json, freed.ending);
  write_fields_of(json, freed.pointers);
}

}  // namespace inspector
