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

// "Loader.client"
std::string slot_of(const Owner& owner) {
  const Hop& last = owner.way.hops.back();
  if (!last.block.type.empty() && !last.slot->name.in_container)
    return last.block.type + last.slot->title();
  return "the root at " + hex(last.block.address + last.slot->offset);
}

void write_hops_field(JsonWriter& json, const ExplainedPath& path) {
  json.objects("hops", path.hops, [&](const Hop& hop) {
    write_fields_of(json, hop.block);
    if (hop.slot) {
      write_fields_of(json, *hop.slot);
    } else {
      json.field("offset", nullptr).field("field", nullptr).field("stored_at", nullptr);
    }
    if (hop.omitted_after != 0) json.field("hops_omitted", hop.omitted_after);
  });
}

}  // namespace

std::optional<RootLabel> first_root(const ExplainedPath& path) {
  const ExplainedPath& first = path.owner ? path.owner->way : path;
  std::optional<RootLabel> root = first.root;
  if (root) root->name.member.field += first.root_subscript;
  return root;
}

Text heading_of(const ExplainedPath& path) {
  if (const std::optional<RootLabel> root = first_root(path)) {
    const bool is_garbage = path.owner && path.owner->kind == OwnerKind::kGarbage;
    if (is_garbage) return Text("garbage", Style::kWarning) + ", but for " + text_of(*root);
    // If the root slot has an owner, the hop that holds it says where it was set.
    const std::string& set_at =
        path.owner && !path.owner->way.lines.empty() ? root->stored_at : path.root->stored_at;
    return set_at.empty() ? text_of(*root) : text_of(*root) + ", set at " + set_at;
  }
  constexpr const char* kWhy[] = {
      ": it is not sure what owns this root", ": a root that only what it keeps alive leads to",
      ": a root that a dead block owns", ": a root in malloc memory that nothing points to"};
  const OwnerKind kind = path.owner->kind;
  return Text(kind == OwnerKind::kVariable ? "unknown" : std::string(owner_kind_name(kind)),
              Style::kWarning) +
         kWhy[static_cast<std::size_t>(kind)];
}

std::string advice_for(const ExplainedPath& path) {
  if (!path.owner) return {};
  const Owner& owner = *path.owner;
  const std::string slot = slot_of(owner);
  if (owner.kind == OwnerKind::kGarbage && owner.way.root) {
    return "If that word is stale, the first block is garbage, and the root goes with it.";
  }
  if (owner.kind == OwnerKind::kGarbage) {
    return owner.has_finalizer
               ? "Nothing to change if the first block's finalizer removes the root: collect again."
               : fmt::format("The first block has no finalizer to remove {}: give it one.", slot);
  }
  if (owner.kind == OwnerKind::kLost) {
    return fmt::format("The program has leaked this memory: delete it, or clear {} first.", slot);
  }
  if (!owner.is_on_cycle && owner.kind == OwnerKind::kVariable) return {};
  const char* lead = owner.kind == OwnerKind::kCycle
                         ? "To break the cycle"
                         : "It is on a cycle too, which will outlive this holder. To break that";
  return owner.is_on_cycle
             ? fmt::format("{}, make {} weak, or clear it in time.", lead, slot)
             : "To break the cycle, make the first root in this path weak, or clear it in time.";
}

std::vector<PathLine> all_lines(const ExplainedPath& path) {
  std::vector<PathLine> lines = path.owner ? path.owner->way.lines : std::vector<PathLine>();
  lines.insert(lines.end(), path.lines.begin(), path.lines.end());
  return lines;
}

Text summary_of(const Owner& owner) {
  if (const std::optional<RootLabel> root = first_root(owner.way)) {
    return "a root, owned by " + text_of(*root) + (owner.is_on_cycle ? ", and on a cycle" : "");
  }
  constexpr const char* kWhy[] = {"a root", "a root that only a cycle keeps",
                                  "a root that garbage owns", "a root in lost malloc memory"};
  return {kWhy[static_cast<std::size_t>(owner.kind)], Style::kWarning};
}

Text remarks(const PathLine& line) {
  Text text;
  const auto add = [&](const std::string& remark, Style style) {
    text += Text(text.empty() ? "" : "  ") + Text(remark, style);
  };
  if (!line.hop.block.caption.empty()) add(line.hop.block.caption, Style::kName);
  if (line.hop.slot && !line.hop.slot->name.key.empty())
    add("key " + line.hop.slot->name.key, Style::kName);
  if (line.hop.slot && !line.hop.slot->stored_at.empty()) {
    add("stored at " + line.hop.slot->stored_at, Style::kPlain);
  }
  if (line.hop.block.in_malloc) add("in malloc memory", Style::kFaint);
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
  for (const PathLine& line : all_lines(path)) {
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
  if (const std::string advice = advice_for(path); !advice.empty()) {
    text.line(advice, indent - std::min<std::size_t>(indent, 2));
  }
}

void write_path(TextWriter& text, const ExplainedPath& path, std::string_view lead,
                std::size_t indent) {
  if (path.root) text.line(Text(lead, Style::kBold) + heading_of(path), indent);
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
  write_hops_field(json, path);
  write_owner(json, path.owner.get());
}

void write_owner(JsonWriter& json, const Owner* owner) {
  json.object_or_null("owner", owner != nullptr, [&] {
    json.field("kind", owner_kind_name(owner->kind)).field("root", owner->way.root);
    write_hops_field(json, owner->way);
    json.field("on_cycle", owner->is_on_cycle);
  });
}

}  // namespace inspector
