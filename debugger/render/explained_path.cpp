#include "debugger/render/explained_path.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace inspector {
namespace {

// The first doubtful step, if any: "Edit.id is a long, not a pointer".
std::string describe_doubt(const ExplainedPath& path) {
  if (path.root && !path.root->doubt().empty()) return text_of(*path.root).plain();
  if (!path.first_doubtful_hop) return "";
  const Hop& hop = *path.first_doubtful_hop;
  return fmt::format("{}{} {}", hop.block.type, hop.slot->title(), hop.slot->name.doubt);
}

}  // namespace

Text remarks(const PathLine& line) {
  Text text;
  const auto add = [&](const std::string& remark, Style style) {
    text += Text(text.empty() ? "" : "  ") + Text(remark, style);
  };
  if (line.inner_blocks != 0) {
    add(fmt::format("(through {})", counted(line.inner_blocks, "container block")), Style::kFaint);
  }
  if (line.repeats > 1) {
    const std::string lines = line.period > 1 ? fmt::format("these {} lines ", line.period) : "";
    add(fmt::format("({}x {})", lines, format_count(line.repeats)), Style::kBold);
  }
  if (line.hop.slot && !line.hop.slot->name.doubt.empty()) {
    add(line.hop.slot->name.doubt, Style::kWarning);
  }
  if (!line.note.empty()) add("<- " + line.note, Style::kBold);
  return text;
}

void write_hops(TextWriter& text, const ExplainedPath& path, std::size_t indent) {
  Table table;
  for (const PathLine& line : path.lines) {
    const Hop& hop = line.hop;
    Text slot(hop.slot ? hop.slot->title() : "", Style::kName);
    if (const Text more = remarks(line); !more.empty()) slot += slot.empty() ? more : "  " + more;
    table.add({{hop.block.title(), Style::kType}, address_text(hop.block.address), slot});
    if (hop.omitted_after != 0) {
      table.add(
          {{fmt::format("... {}; --max-hops shows more", counted(hop.omitted_after, "more hop")),
            Style::kFaint}});
    }
  }
  text.table(table, indent);
}

void write_path(TextWriter& text, const ExplainedPath& path, std::string_view lead,
                std::size_t indent) {
  if (path.root) text.line(Text(lead, Style::kBold) + text_of(*path.root), indent);
  write_hops(text, path, indent + lead.size() + 2);
}

std::size_t paths_that_fit(std::span<const ExplainedPath> paths, std::size_t max_lines) {
  std::size_t count = std::min<std::size_t>(paths.size(), 1);
  for (; count < paths.size(); ++count) {
    TextWriter text;
    write_paths(text, paths.first(count + 1));
    const auto lines = std::count(text.str().begin(), text.str().end(), '\n');
    if (static_cast<std::size_t>(lines) > max_lines) break;
  }
  return count;
}

void write_paths(TextWriter& text, std::span<const ExplainedPath> paths) {
  std::map<BlockId, std::size_t> shown_in;
  for (std::size_t number = 1; number <= paths.size(); ++number) {
    ExplainedPath path = paths[number - 1];
    std::size_t joined = 0;
    // Joining at the last two lines would save nothing.
    for (std::size_t i = 0; i + 2 < path.lines.size() && joined == 0; ++i) {
      const auto [earlier, is_new] = shown_in.try_emplace(path.lines[i].hop.block.id, number);
      if (is_new) continue;
      joined = earlier->second;
      path.lines[i] = {{path.lines[i].hop.block}};
      path.lines[i].note = fmt::format("and on as in {}", joined);
      path.lines.resize(i + 1);
    }
    write_path(text, path, fmt::format("{}. ", number));
  }
}

void write_fields_of(JsonWriter& json, const ExplainedPath& path) {
  json.field("root", path.root);
  json.field("length", path.length).name("doubt", describe_doubt(path));
  json.objects("hops", path.hops, [&](const Hop& hop) {
    write_fields_of(json, hop.block);
    if (hop.slot) {
      write_fields_of(json, *hop.slot);
    } else {
      json.field("offset", nullptr).field("field", nullptr);
    }
    if (hop.omitted_after != 0) json.field("hops_omitted", hop.omitted_after);
  });
}

}  // namespace inspector
