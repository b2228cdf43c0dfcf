#include "debugger/render/diagram.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "debugger/support/output_file.h"
#include "debugger/support/programs.h"

namespace inspector {
namespace {

// Escapes text for Graphviz's HTML-like labels, in which a backslash is special too, as in \N.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (std::strchr("&<>\"[]", c) != nullptr) {
      result += fmt::format("&#{};", int{c});
    } else {
      result.append(c == '\\' ? 2 : 1, c);
    }
  }
  return result;
}

// A root's description is long; its commas and its colon are good places to break it.
std::vector<std::string> broken(std::string_view text) {
  constexpr std::size_t kWidth = 44;
  std::vector<std::string> lines;
  while (text.size() > kWidth) {
    std::size_t end = std::string_view::npos;
    for (const char* joint : {", ", ": ", ") "}) {
      const std::size_t found = text.rfind(joint, kWidth);
      if (found != std::string_view::npos && (end == std::string_view::npos || found > end)) {
        end = found;
      }
    }
    if (end == std::string_view::npos) break;
    lines.emplace_back(text.substr(0, end + 1));
    text.remove_prefix(end + 2);
  }
  lines.emplace_back(text);
  return lines;
}

const char* look_of(NodeRole role) {
  constexpr const char* kLooks[] = {
      R"(fillcolor="#f4f6f8")", R"(fillcolor="#dcebfb", color="#3b76b5")",
      R"(fillcolor="#fff4d6", color="#b58500", style="rounded,filled,dashed")",
      R"(fillcolor="#fde3df", color="#c0392b", penwidth=2)",
      R"(fillcolor="white", style="rounded,filled,dotted")"};
  return kLooks[static_cast<std::size_t>(role)];
}

std::string run_dot(const std::string& source) {
  if (!find_on_path("dot")) {
    throw Error("--svg needs dot, from the graphviz package; --dot does not");
  }
  Filtered result = filter_through({"dot", "-Tsvg"}, source);
  if (result.output.find("</svg>") == std::string::npos) {
    throw Error("Graphviz's dot failed: " + result.errors);
  }
  return std::move(result.output);
}

}  // namespace

std::size_t Diagram::number_of(const std::string& key) {
  return numbers_.try_emplace(key, numbers_.size()).first->second;
}

void Diagram::add_node(const std::string& key, NodeRole role,
                       const std::vector<std::string>& lines) {
  if (!declared_.insert(key).second) return;
  std::string label;
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    label += label.empty() ? fmt::format("<b>{}</b>", escaped(line))
                           : fmt::format(R"(<br/><font point-size="10">{}</font>)", escaped(line));
  }
  body_ += fmt::format("  n{} [label=<{}>, {}];\n", number_of(key), label, look_of(role));
}

void Diagram::add_root(const std::string& key, const RootLabel& root) {
  add_node(key, root.doubt().empty() ? NodeRole::kRoot : NodeRole::kDoubtfulRoot,
           broken(text_of(root).plain()));
}

void Diagram::add_edge(const std::string& from, const std::string& to, const std::string& label,
                       bool dashed) {
  const std::size_t tail = number_of(from);
  const std::string edge =
      fmt::format("  n{} -> n{} [label=< {} >{}];\n", tail, number_of(to), escaped(label),
                  dashed ? R"(, style=dashed, color="#b58500")" : "");
  if (declared_.insert(edge).second) body_ += edge;
}

void Diagram::add_edge_through_label(const std::string& from, const std::string& to,
                                     const std::vector<std::string>& lines, bool dashed) {
  std::string label;
  for (const std::string& line : lines) {
    if (!line.empty()) label += (label.empty() ? "" : "<br/>") + escaped(line);
  }
  const std::size_t tail = number_of(from);
  const std::size_t middle = number_of(fmt::format("label {}", numbers_.size()));
  const char* look = dashed ? R"(style=dashed, color="#b58500")" : "style=solid";
  body_ += fmt::format(
      "  n{1} [label=<{3}>, shape=plaintext, style=solid, fontsize=11, margin=0.03, height=0];\n"
      "  n{0} -> n{1}:n [arrowhead=none, {4}];\n  n{1}:s -> n{2} [{4}];\n",
      tail, middle, number_of(to), label, look);
}

std::string Diagram::add_path(const ExplainedPath& path, const std::string& target_note) {
  std::string previous;
  std::string label;
  bool dashed = false;
  if (const std::optional<RootLabel> root = first_root(path)) {
    dashed = !root->doubt().empty();
    previous = "root " + text_of(*root).plain();
    add_root(previous, *root);
  } else if (path.owner) {
    // A cycle or lost memory holds its block for ever, so it must not look like a stale word.
    dashed = path.owner->kind != OwnerKind::kCycle && path.owner->kind != OwnerKind::kLost;
    const std::string heading = heading_of(path).plain();
    previous = "root " + heading;
    add_node(previous, dashed ? NodeRole::kDoubtfulRoot : NodeRole::kRoot, broken(heading));
  }
  for (PathLine& line : all_lines(path)) {
    const BlockLabel& block = line.hop.block;
    const std::string key = hex(block.address);
    const bool is_target = block.address == path.target().address;
    add_node(key, is_target ? NodeRole::kTarget : NodeRole::kBlock,
             {block.title(),
              fmt::format("{}, {}{}", key, format_bytes(block.size),
                          block.in_malloc ? ", in malloc memory" : ""),
              is_target ? target_note : ""});
    if (!previous.empty()) add_edge(previous, key, label, dashed);
    previous = key;
    if (!line.hop.slot) continue;
    line.hop.block.in_malloc = false;  // The node says so, and its edge need not.
    label = fmt::format("{} {}", line.hop.slot->title(), remarks(line).plain());
    if (line.hop.omitted_after != 0) {
      label += fmt::format(" and {}", counted(line.hop.omitted_after, "more hop"));
    }
    dashed = !line.hop.slot->name.doubt.empty();
  }
  return previous;
}

std::string Diagram::dot() const {
  return R"(digraph heap {
  graph [nodesep=0.4, ranksep=0.3, pad=0.2];
  node [shape=box, style="rounded,filled", color="#7b8794", fontname="Helvetica", fontsize=12,
        margin="0.2,0.08"];
  edge [color="#52606d", fontname="Helvetica", fontsize=11, arrowsize=0.8];
)" + body_ +
         "}\n";
}

void Diagram::write_svg(const std::string& file) const {
  OutputFile output(file);
  output.write(run_dot(dot()));
  output.commit();
}

}  // namespace inspector
