// A report as one HTML page that loads nothing. Only the picture and the sorting need its script.
// Every part has a budget in bytes, and says what it left out.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "debugger/audit/markup.h"
#include "debugger/audit/report.h"
#include "debugger/render/facts.h"
#include "report_page.h"

namespace inspector::audit {
namespace {

constexpr std::size_t kNotesBudget = 100'000;
constexpr std::size_t kVerdictsBudget = 1'500'000;
constexpr std::size_t kTreeBudget = 1'000'000;
constexpr std::size_t kTypesBudget = 800'000;
constexpr std::size_t kGrowthBudget = 150'000;  // For each of three tables.
constexpr std::size_t kLongestText = 600;

std::string clipped(std::string_view text) {
  if (text.size() <= kLongestText) return std::string(text);
  const auto is_continuation = [&](std::size_t at) { return (text[at] & 0xc0) == 0x80; };
  std::size_t head = kLongestText / 2;
  std::size_t tail = text.size() - kLongestText / 2;
  while (head > 0 && is_continuation(head)) --head;
  while (tail < text.size() && is_continuation(tail)) ++tail;
  return fmt::format("{}\u2026{}", text.substr(0, head), text.substr(tail));
}

std::string html(std::string_view text) { return escape_markup(clipped(text)); }

struct Rendered {
  std::string markup;
  std::string left_out;  // A paragraph that counts the rest, if any.
};

template <typename Items, typename Render>
Rendered within(std::size_t budget, const Items& items, std::string_view noun, Render render) {
  Rendered result;
  std::size_t shown = 0;
  for (; shown < items.size() && result.markup.size() < budget; ++shown) {
    result.markup += render(items[shown]);
  }
  if (shown < items.size()) {
    result.left_out = fmt::format("<p class=more>Left out: {}.</p>",
                                  counted(items.size() - shown, fmt::format("more {}", noun)));
  }
  return result;
}

std::string header(const Report& report) {
  std::string figures;
  const auto figure = [&](std::string_view name, const std::string& value) {
    figures += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  };
  figure("Passed", format_count(report.count(Outcome::kPassed)));
  figure("Failed", format_count(report.count(Outcome::kFailed)));
  if (const auto count = report.count(Outcome::kUndecided))
    figure("Undecided", format_count(count));
  if (report.overview) {
    figure("Reachable", format_bytes(report.overview->reachable.bytes));
    figure("Blocks", format_count(report.overview->reachable.count));
  }
  return fmt::format(
      "<header class={0}><div><div><p class=brand>autogc heap audit</p><h1>Audit {0}</h1>"
      "<p class=source>{1}</p></div><dl class=figures>{2}</dl></div></header>\n",
      outcome_name(report.outcome()), html(report.source), figures);
}

std::string notes(const std::string& title, const std::vector<std::string>& lines, Outcome tone) {
  if (lines.empty()) return "";
  const Rendered list = within(kNotesBudget, lines, "note", [&](const std::string& line) {
    return fmt::format("<div class=\"card note {}\">{}</div>\n", outcome_name(tone), html(line));
  });
  return "<h2>" + title + "</h2>\n" + list.markup + list.left_out;
}

std::string path_figure(const Example& example) {
  const ExplainedPath& path = example.path;
  std::string items;
  if (path.root) items = fmt::format("<li class=root>{}</li>", html(heading_of(path).plain()));
  for (const PathLine& line : all_lines(path)) {
    const Hop& hop = line.hop;
    const bool is_doubtful = hop.slot && !hop.slot->name.doubt.empty();
    const std::string remark = remarks(line).plain();
    items += fmt::format(
        "<li><b>{}</b><span class=field>{}</span>  <span class=aside>{}  {}</span>"
        "<span class={}>{}</span></li>",
        html(hop.block.title()), hop.slot ? " " + html(hop.slot->title()) : "",
        hex(hop.block.address), format_bytes(hop.block.size), is_doubtful ? "doubt" : "aside",
        remark.empty() ? "" : "  " + html(remark));
    if (hop.omitted_after != 0) {
      items += fmt::format("<li class=aside>{}</li>", counted(hop.omitted_after, "more hop"));
    }
  }
  const std::string advice = advice_for(path);
  return fmt::format(
      "<figure class=path><figcaption>{}</figcaption><ol>{}</ol>{}{}</figure>",
      html(example.caption), items, advice.empty() ? "" : "<p>" + html(advice) + "</p>",
      example.site.empty() ? "" : "<p>allocated in " + html(describe_site(example.site)) + "</p>");
}

std::string verdicts(const Report& report) {
  if (report.verdicts.empty()) return "";
  std::vector<const Verdict*> worst_first;
  for (const Verdict& verdict : report.verdicts) worst_first.push_back(&verdict);
  std::stable_sort(worst_first.begin(), worst_first.end(),
                   [](const Verdict* a, const Verdict* b) { return a->outcome > b->outcome; });
  const Rendered list =
      within(kVerdictsBudget, worst_first, "verdict", [&](const Verdict* verdict) {
        std::string body;
        for (const std::string& finding : verdict->findings) {
          body += "<p class=finding>" + html(finding) + "</p>";
        }
        body += within(kNotesBudget, verdict->allowed, "", [](const AllowedLeak& leak) {
                  return "<p>" + html(describe_allowed(leak)) + "</p>";
                }).markup;
        for (const Example& example : verdict->examples) body += path_figure(example);
        const std::string occasion = describe_occasion(*verdict);
        return fmt::format(
            "<article class=\"verdict {0}\"><span class=badge>{0}</span><div><div class=title>"
            "<h3>{1}</h3><span>{2}{3}</span></div>{4}</div></article>\n",
            outcome_name(verdict->outcome), html(verdict->rule),
            occasion.empty() ? "" : html(occasion) + " &middot; ", html(report.place(*verdict)),
            body);
      });
  return "<h2>Verdicts</h2>\n<div class=card>\n" + list.markup + list.left_out + "</div>\n";
}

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

std::string table(std::string_view id, const std::vector<std::string>& headings,
                  std::size_t sorted_by, const Rendered& rows) {
  std::string head;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    head += fmt::format("<th{}><button>{}</button></th>",
                        i == sorted_by ? " aria-sort=descending" : "", headings[i]);
  }
  return fmt::format(
      "<div class=card><div class=scroll><table id={}><thead><tr>{}</tr></thead><tbody>\n{}"
      "</tbody></table></div>{}</div>\n",
      id, head, rows.markup, rows.left_out);
}

template <typename Number>
std::string cell(Number value, const std::string& markup, std::string_view style = "") {
  return fmt::format("<td data-value={}{}{}>{}</td>", value, style.empty() ? "" : " class=", style,
                     markup);
}

std::string type_table(const Overview& overview) {
  const std::uint64_t whole = std::max<std::uint64_t>(overview.tree[0].retained_bytes, 1);
  const Rendered rows =
      within(kTypesBudget, overview.types, "type", [&](const Overview::Type& row) {
        const std::string bar =
            fmt::format("<span class=bar><i style=\"width:{:.1f}%\"></i></span>",
                        100 * double(row.retained.all_bytes()) / double(whole));
        return fmt::format("<tr><td>{}</td>{}{}{}</tr>\n", html(row.name),
                           cell(row.amount.count, format_count(row.amount.count)),
                           cell(row.amount.bytes, format_bytes(row.amount.bytes)),
                           cell(row.retained.all_bytes(), format_retained(row.retained) + bar));
      });
  return table("types", {"Type", "Blocks", "Own size", "Keeps alive"}, 3, rows);
}

std::string growth_table(std::string_view id, const std::string& heading,
                         const std::vector<Change>& changes) {
  if (changes.empty()) return "";
  const Rendered rows = within(kGrowthBudget, changes, "row", [](const Change& change) {
    return fmt::format("<tr><td>{}</td>{}{}{}</tr>\n", html(change.label),
                       cell(change.after.count, format_count(change.after.count)),
                       cell(change.count(), format_count_change(change.count())),
                       cell(change.bytes(), format_bytes_change(change.bytes()),
                            change.bytes() > 0 ? "grew" : "shrank"));
  });
  return table(id, {heading, "Blocks now", "Change in blocks", "Change in size"}, 3, rows);
}

std::string heap_sections(const Overview& overview) {
  const std::string at = overview.checkpoint.empty() ? "" : " at " + html(overview.checkpoint);
  std::string page = fmt::format(
      "<h2>What retains what</h2><p>The heap{}. Each bar keeps alive what is below it; its width "
      "is that size.</p>\n<div class=card><nav id=trail></nav><div id=picture><noscript>The "
      "picture "
      "needs JavaScript.</noscript></div><p id=detail class=more>Click a bar to zoom "
      "in.</p></div>\n"
      "<script type=application/json id=tree>{}</script>\n"
      "<h2>Types</h2><p>Reachable blocks{}. Click a heading to sort.</p>\n{}",
      at, tree_json(overview.tree), at, type_table(overview));
  if (overview.growth_since.empty()) return page;
  const Growth& growth = overview.growth;
  return page +
         fmt::format("<h2>Growth</h2><p>{} and {} blocks since {}.</p>\n",
                     format_bytes_change(growth.total.bytes()),
                     format_count_change(growth.total.count()), html(overview.growth_since)) +
         growth_table("growth-by-path", "Holding path", growth.paths) +
         growth_table("growth-by-type", "Type", growth.types) +
         growth_table("growth-by-site", "Allocation site", growth.sites);
}

}  // namespace

std::string report_as_html(const Report& report) {
  return fmt::format(
      "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\n"
      "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<link rel=icon href=\"data:,\">\n"
      "<title>Heap audit {}</title>\n<style>\n{}</style></head><body>\n{}<main>\n{}{}{}{}</main>\n"
      "<script>\n{}</script></body></html>\n",
      outcome_name(report.outcome()), kPageStyle, header(report),
      notes(
          report.outcome() == Outcome::kFailed ? "What else went wrong" : "Why there is no verdict",
          report.errors, Outcome::kUndecided),
      verdicts(report), notes("Warnings", report.warnings, Outcome::kSkipped),
      report.overview ? heap_sections(*report.overview) : "", kPageScript);
}

}  // namespace inspector::audit
