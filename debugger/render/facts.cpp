#include "debugger/render/facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "debugger/render/explained_path.h"

namespace inspector {
namespace {

std::string_view kind_name(const Block& block) {
  constexpr std::string_view kNames[] = {"conservative", "all_pointers", "layout", "unscanned",
                                         "all_weak"};
  return kNames[static_cast<std::size_t>(block.scanning)];
}

}  // namespace

void write_retained(JsonWriter& json, const std::optional<Retained>& retained) {
  json.field("retained_bytes", retained ? std::optional(retained->bytes) : std::nullopt);
  json.field("retained_blocks", retained ? std::optional(retained->blocks) : std::nullopt);
  json.field("retained_malloc_bytes", retained && retained->knows_malloc_bytes
                                          ? std::optional(retained->malloc_bytes)
                                          : std::nullopt);
}

std::string format_retained(const Retained& retained) {
  if (retained.malloc_bytes == 0) return format_bytes(retained.bytes);
  const std::string malloc = format_bytes(retained.malloc_bytes) + " malloc";
  return retained.bytes == 0 ? malloc : format_bytes(retained.bytes) + " + " + malloc;
}

std::string describe_state(const BlockFacts& facts) {
  std::string text;
  const auto add = [&](bool applies, const std::string& words) {
    if (applies) text += text.empty() ? words : ", " + words;
  };
  add(facts.label.in_malloc, "in malloc memory");
  add(facts.has_age && facts.local_thread.empty(), facts.block.young ? "young" : "old");
  add(!facts.local_thread.empty(), "local to " + facts.local_thread);
  add(facts.block.retain_count != 0, "retain count " + format_count(facts.block.retain_count));
  add(facts.block.tracked, "tracked");
  add(facts.block.condemned, "waiting to be finalized");
  add(facts.among_zones, fmt::format("zone \"{}\"", facts.zone));
  return text;
}

void write_headline(TextWriter& text, const BlockFacts& facts) {
  const std::string type =
      facts.label.type.empty() ? (facts.label.in_malloc ? "chunk" : "block") : facts.label.title();
  Text line = Text(type, Style::kType) + " " + address_text(facts.block.address) + ": ";
  if (!facts.label.caption.empty()) line += Text(facts.label.caption, Style::kName) + ", ";
  line += format_bytes(facts.block.size);
  if (const std::string more = describe_state(facts); !more.empty()) line += ", " + more;
  if (facts.kept_bytes() != 0) {
    line += ", keeps " + Text(format_bytes(facts.kept_bytes()), Style::kBold) + " alive";
    if (facts.retained->malloc_bytes != 0) {
      line += ", and " + Text(format_bytes(facts.retained->malloc_bytes), Style::kBold) +
              " of malloc memory";
    }
  }
  text.line(line);
  if (!facts.site.empty()) text.line("allocated in " + describe_site(facts.site));
}

void write_fields_of(JsonWriter& json, const BlockFacts& facts) {
  write_fields_of(json, facts.label);
  write_retained(json, facts.retained);
  json.field("zone", facts.zone)
      .field("kind", kind_name(facts.block))
      .field("has_finalizer", facts.block.finalized);
  json.name("age", !facts.has_age ? "" : facts.block.young ? "young" : "old");
  json.field("retain_count", facts.block.retain_count).field("large", facts.block.large);
  json.field("local_to", unless_zero(facts.block.local_to));
  json.field("tracked", facts.block.tracked).field("condemned", facts.block.condemned);
  write_site_fields(json, facts.site);
}

void write_fields_of(JsonWriter& json, const ListedSlot& listed) {
  json.address("slot", unless_zero(listed.slot)).address("value", listed.value);
  json.address("target_address", listed.target).field("weak", listed.weak);
  if (listed.holder) {
    json.field("from", listed.holder);
    write_fields_of(json, listed.label);
  } else {
    json.field("from", nullptr).field("offset", nullptr).field("field", nullptr);
    json.field("kind", listed.weak ? "weak" : "root");
  }
  json.field("root", listed.root);
  if (listed.root) write_owner(json, listed.owner.get());
  if (!listed.place.empty()) json.field("place", listed.place);
}

Text slot_remarks(const ListedSlot& slot) {
  Text text;
  if (slot.weak) text += "  " + Text("weak", Style::kBold);
  if (slot.value > slot.target) {
    text += "  " + Text(fmt::format("(to +{})", slot.value - slot.target), Style::kFaint);
  }
  const std::string& stored_at = slot.root ? slot.root->stored_at : slot.label.stored_at;
  if (!stored_at.empty()) text += "  stored at " + stored_at;
  if (slot.in_garbage) text += "  " + Text("(unreachable)", Style::kFaint);
  if (!slot.label.name.doubt.empty()) text += "  " + Text(slot.label.name.doubt, Style::kWarning);
  return text;
}

void write_slots(TextWriter& text, std::span<const ListedSlot> slots) {
  Table table;
  for (const ListedSlot& slot : slots) {
    if (slot.owner) {
      const Hop& last = slot.owner->way.hops.back();
      table.add({{last.block.title(), Style::kType},
                 address_text(last.block.address),
                 Text(last.slot->title(), Style::kName) + slot_remarks(slot) + "  " +
                     summary_of(*slot.owner)});
    } else if (slot.holder) {
      table.add({{slot.holder->title(), Style::kType},
                 address_text(slot.holder->address),
                 Text(slot.label.title(), Style::kName) + slot_remarks(slot)});
    } else {
      table.add({(slot.root ? text_of(*slot.root) : slot.place) + slot_remarks(slot)});
    }
  }
  text.table(table, 2);
}

void write_tally(TextWriter& text, const Tally& tally, std::size_t indent) {
  constexpr std::size_t kMostKinds = 5;
  std::vector<std::pair<std::string, std::uint64_t>> kinds(tally.begin(), tally.end());
  std::stable_sort(kinds.begin(), kinds.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  if (kinds.size() > kMostKinds) {
    auto& [name, count] = kinds[kMostKinds - 1];
    name = "others";
    for (std::size_t i = kMostKinds; i < kinds.size(); ++i) count += kinds[i].second;
    kinds.resize(kMostKinds);
  }
  Table table{{{"", Align::kRight}, {}}};
  for (const auto& [name, count] : kinds) table.add({format_count(count), name});
  text.table(table, indent);
}

}  // namespace inspector
