// What has grown: a chart of the series, and tables by holding path, by type and by site.
#include <algorithm>

#include "debugger/audit/page/sections.h"

namespace inspector::audit {
namespace {

constexpr std::size_t kTableBudget = 150'000;  // For each of the three.

using Values = std::vector<std::uint64_t>;

// In a box of 100 by 100, which the style sheet stretches.
std::string polyline(const Values& values, std::uint64_t top, std::size_t most_points,
                     std::string_view style) {
  const std::size_t steps = std::min(values.size(), most_points) - 1;
  std::string points;
  for (std::size_t step = 0; step <= steps; ++step) {
    const double share = double(values[step * (values.size() - 1) / steps]) / double(top);
    points += fmt::format("{:.1f},{:.1f} ", 100 * double(step) / double(steps), 100 * (1 - share));
  }
  return fmt::format("<polyline class={} points=\"{}\"/>", style, points);
}

std::string chart(const Growth& growth) {
  struct Line {
    std::string_view style;
    std::string_view title;
    Values values;
  };
  Line lines[] = {{"resident", "resident"},
                  {"reachable", "reachable blocks"},
                  {"malloc", "malloc memory that blocks own"}};
  for (std::size_t i = 0; i < growth.points.size(); ++i) {
    if (const auto bytes = growth.points[i].resident_bytes) lines[0].values.push_back(*bytes);
    lines[1].values.push_back(growth.total.history[i].amount.bytes);
    if (growth.counts_malloc_bytes())
      lines[2].values.push_back(growth.total.history[i].malloc_bytes);
  }
  std::uint64_t top = 1;
  for (const Line& line : lines) {
    for (const std::uint64_t value : line.values) top = std::max(top, value);
  }
  std::string legend;
  std::string drawing;
  for (const Line& line : lines) {
    if (line.values.size() != growth.points.size()) continue;
    legend += fmt::format("<span><span class=\"key {}\"></span>{}: {} to {}</span>", line.style,
                          line.title, format_bytes(line.values.front()),
                          format_bytes(line.values.back()));
    drawing += polyline(line.values, top, 500, line.style);
  }
  return fmt::format(
      "<div class=\"card padded\"><p id=legend>{}</p><div class=chart><div class=scale><span>{}"
      "</span><span>{}</span><span>0</span></div><svg viewBox=\"0 0 100 100\" "
      "preserveAspectRatio=none role=img aria-label=\"Sizes over the series\"><line x2=100 />"
      "<line x2=100 y1=50 y2=50 /><line x2=100 y1=100 y2=100 />{}</svg><div></div>"
      "<div><span>{}</span><span>{}</span></div></div></div>\n",
      legend, format_bytes(top), format_bytes(top / 2), drawing, html(growth.points.front().name),
      html(growth.points.back().name));
}

std::string sparkline(const Change& change) {
  Values values;
  for (const Reading& reading : change.history) values.push_back(reading.all_bytes());
  return fmt::format(
      "<svg class=spark viewBox=\"0 0 100 100\" preserveAspectRatio=none>{}</svg>",
      polyline(values, std::max<std::uint64_t>(std::ranges::max(values), 1), 24, "row"));
}

std::string change_cell(std::int64_t bytes, const std::string& after = {}) {
  return cell(bytes, format_bytes_change(bytes) + after,
              bytes > 0   ? "grew"
              : bytes < 0 ? "shrank"
                          : "");
}

std::string growth_table(std::string_view id, const std::string& heading,
                         const std::vector<Change>& changes) {
  if (changes.empty()) return "";
  const bool has_malloc = std::ranges::any_of(changes, &Change::malloc_bytes);
  const bool has_steps = changes[0].history.size() > 2;
  const Rendered rows = within(kTableBudget, changes, "row", [&](const Change& change) {
    return fmt::format("<tr><td>{}</td>{}{}{}{}{}</tr>\n", html(change.label),
                       cell(change.after.count, format_count(change.after.count)),
                       cell(change.count(), format_count_change(change.count())),
                       change_cell(change.bytes()),
                       has_malloc ? change_cell(change.malloc_bytes()) : "",
                       has_steps ? change_cell(change.steady_bytes(), sparkline(change)) : "");
  });
  std::vector<std::string> headings = {heading, "Blocks now", "Change in blocks", "Change in size"};
  if (has_malloc) headings.emplace_back("In owned malloc");
  if (has_steps) headings.emplace_back("Steady growth");
  return table(id, headings, headings.size() - 1, rows);
}

}  // namespace

std::string growth_section(const Growth& growth, const std::string& since) {
  return fmt::format(
             "<h2>Growth</h2><p>{} and {} blocks since {}.{}</p>\n",
             format_bytes_change(growth.total.bytes()), format_count_change(growth.total.count()),
             html(since),
             growth.points.size() > 2 ? " Steady growth is all of it but its largest step." : "") +
         (growth.points.empty() ? "" : chart(growth)) +
         growth_table("growth-by-path", "Holding path", growth.paths) +
         growth_table("growth-by-type", "Type", growth.types) +
         growth_table("growth-by-site", "Allocation site", growth.sites);
}

}  // namespace inspector::audit
