#include "debugger/commands/common/block_facts.h"

#include <fmt/core.h>

#include "debugger/graph/dominators.h"

namespace inspector {

void BlockFacts::add_retained_size(const Dominators& dominators) {
  retained_bytes = dominators.retained_bytes(label.id);
  retained_blocks = dominators.retained_blocks(label.id);
}

std::string_view BlockFacts::kind() const {
  constexpr std::string_view kNames[] = {"conservative", "all_pointers", "layout", "unscanned",
                                         "all_weak"};
  return kNames[static_cast<std::size_t>(block.scanning)];
}

std::string BlockFacts::state() const {
  std::string text;
  const auto add = [&](bool applies, const std::string& words) {
    if (applies) text += text.empty() ? words : ", " + words;
  };
  add(has_age && local_thread.empty(), block.young ? "young" : "old");
  add(!local_thread.empty(), "local to " + local_thread);
  add(block.retain_count != 0, "retain count " + format_count(block.retain_count));
  add(block.tracked, "tracked");
  add(block.condemned, "waiting to be finalized");
  add(among_zones, fmt::format("zone \"{}\"", zone));
  return text;
}

void BlockFacts::write_headline(TextWriter& text) const {
  const std::string type = label.type.empty() ? "block" : label.title();
  Text line = Text(type, Style::kType) + " " + address_text(block.address) + ": ";
  line += format_bytes(block.size);
  if (const std::string more = state(); !more.empty()) line += ", " + more;
  if (retained_bytes.value_or(0) != 0) {
    line += ", keeps " + Text(format_bytes(*retained_bytes), Style::kBold) + " alive";
  }
  text.line(line);
  if (!site.empty()) text.line("allocated in " + describe_site(site));
}

void BlockFacts::write_fields(JsonWriter& json) const {
  label.write_fields(json);
  json.field("retained_bytes", retained_bytes).field("retained_blocks", retained_blocks);
  json.field("zone", zone).field("kind", kind()).field("has_finalizer", block.finalized);
  json.name("age", !has_age ? "" : block.young ? "young" : "old");
  json.field("retain_count", block.retain_count).field("large", block.large);
  json.field("local_to", block.local_to == 0 ? std::nullopt : std::optional(block.local_to));
  json.field("tracked", block.tracked).field("condemned", block.condemned);
  write_site_fields(json, site);
}

BlockFacts gather_facts(Session& session, BlockLabel label) {
  const Heap& heap = session.heap();
  BlockFacts facts{.block = heap.block(label.id)};
  facts.label = std::move(label);
  if (facts.block.zone < heap.zones().size()) facts.zone = heap.zones()[facts.block.zone].name;
  facts.among_zones = heap.zones().size() > 1;
  facts.has_age = is_libauto(heap);
  if (facts.block.local_to != 0)
    facts.local_thread = describe_thread(session, facts.block.local_to);
  const SiteId site = session.names().site_of(facts.label.id);
  if (site != kNoSite) facts.site = session.names().site(site);
  return facts;
}

bool is_libauto(const Heap& heap) { return heap.collector_name() == "libauto"; }

std::string describe_thread(Session& session, std::uint64_t os_id) {
  if (session.has_target()) {
    for (const Thread& thread : session.target().threads()) {
      if (thread.os_id == os_id) return fmt::format("thread {}", thread.number);
    }
  }
  return fmt::format("the thread with OS id {}", os_id);
}

}  // namespace inspector
