// The picture of what retains what, and the table of types with the paths to each.
#include <algorithm>
#include <numeric>

#include "debugger/audit/page/sections.h"
#include "debugger/render/branches.h"
#include "debugger/render/facts.h"

namespace inspector::audit {
namespace {

constexpr std::size_t kTreeBudget = 1'000'000;
constexpr std::size_t kTypesBudget = 800'000;
constexpr std::size_t kPathsBudget = 350'000;

// The largest nodes that fit. A parent is at least as large as its child and has a lower id, so it
// always comes first.
std::string tree_json(const std::vector<RetentionNode>& tree) {
  std::vector<std::uint32_t> order(tree.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
    return tree[a].retained_bytes > tree[b].retained_bytes;
  });
  std::vector<std::int64_t> row_of(tree.size(), -1);
  std::int64_t rows = 0;
  const Rendered list = within(kTreeBudget, order, "node", [&](std::uint32_t id) {
    const RetentionNode& node = tree[id];
    JsonWriter json;
    json.open('[').value(row_of[node.parent]).value(printable(clipped(node.label)));
    json.value(node.blocks).value(node.retained_bytes).value(format_bytes(node.retained_bytes));
    std::string row = rows == 0 ? "" : ",";
    row_of[id] = rows++;
    // Inside a script element, "</script>" and "<!--" would be markup.
    for (const char letter : json.close(']').str()) {
      row += letter == '<' ? std::string("\\u003c") : std::string(1, letter);
    }
    return row;
  });
  return "[" + list.markup + "]";
}

// A panel stays hidden until the link in its type's row is followed.
std::string type_panel(const Overview::Type& type, std::size_t number) {
  TextWriter text;
  text.table(branch_table(type.paths));
  if (type.paths_omitted != 0) {
    text.line("... " + counted(type.paths_omitted, "smaller branch", "smaller branches"));
  }
  std::string samples;
  for (const ExplainedPath& path : type.samples) samples += path_figure({"One of them", path});
  return fmt::format(
      "<section class=\"card panel neutral\" id=type-{}><div class=title><h3>What holds {} of "
      "{}</h3><a href=#types>Close</a></div>{}{}</section>\n",
      number, counted(type.amount.count, "block"), html(type.name), as_preformatted(text), samples);
}

std::string type_table(const Overview& overview) {
  std::string panels;
  const std::uint64_t whole = std::max<std::uint64_t>(overview.tree[0].retained_bytes, 1);
  const Rendered rows =
      within(kTypesBudget, overview.types, "type", [&](const Overview::Type& row) {
        std::string name = html(row.name);
        if (!row.paths.empty() && panels.size() < kPathsBudget) {
          const std::size_t number = &row - overview.types.data();
          panels += type_panel(row, number);
          name = fmt::format("<a href=#type-{}>{}</a>", number, name);
        }
        const std::string bar =
            fmt::format("<span class=bar><i style=\"width:{:.1f}%\"></i></span>",
                        100 * double(row.retained.all_bytes()) / double(whole));
        return fmt::format("<tr><td>{}</td>{}{}{}</tr>\n", name,
                           cell(row.amount.count, format_count(row.amount.count)),
                           cell(row.amount.bytes, format_bytes(row.amount.bytes)),
                           cell(row.retained.all_bytes(), format_retained(row.retained) + bar));
      });
  return table("types", {"Type", "Blocks", "Own size", "Keeps alive"}, 3, rows) + panels;
}

}  // namespace

std::string heap_sections(const Overview& overview) {
  const std::string at = overview.checkpoint.empty() ? "" : " at " + html(overview.checkpoint);
  return fmt::format(
      "{}<div id=finder hidden><input id=search type=search aria-label=Search placeholder=\"Search "
      "types, variables and fields\"><output id=found></output></div>\n"
      "<h2>What retains what</h2><p>The heap{}. Each bar keeps alive what is below it; its width "
      "is that size.</p>\n<div class=card><nav id=trail></nav><div id=picture><noscript>The "
      "picture needs JavaScript.</noscript></div><p id=detail class=more>Click a bar to zoom "
      "in.</p></div>\n<script type=application/json id=tree>{}</script>\n"
      "<h2>Types</h2><p>Reachable blocks{}. Click a heading to sort, or a type to see what holds "
      "it.</p>\n{}{}",
      overview.memory ? memory_section(*overview.memory) : "", at, tree_json(overview.tree), at,
      type_table(overview),
      overview.growth_since.empty() ? "" : growth_section(overview.growth, overview.growth_since));
}

}  // namespace inspector::audit
