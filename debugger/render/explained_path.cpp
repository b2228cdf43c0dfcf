#include "debugger/render/explained_path.h"

#include <fmt/core.h>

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

void write_path_fields(JsonWriter& json, const ExplainedPath& path) {
  if (path.root) {
    json.object("root", [&] { write_fields_of(json, *path.root); });
  } else {
    json.field("root", nullptr);
  }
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
