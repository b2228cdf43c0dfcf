// The pieces that the sections of the HTML page are made of.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "debugger/audit/report.h"

namespace inspector::audit {

// A long text loses its middle.
std::string clipped(std::string_view text);
// Clipped, and escaped.
std::string html(std::string_view text);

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

template <typename Number>
std::string cell(Number value, const std::string& markup, std::string_view style = "") {
  return fmt::format("<td data-value={}{}{}>{}</td>", value, style.empty() ? "" : " class=", style,
                     markup);
}

// `sorted_by` is the column that the rows are in order of.
std::string table(std::string_view id, const std::vector<std::string>& headings,
                  std::size_t sorted_by, const Rendered& rows);
// What a command would print.
std::string as_preformatted(const TextWriter& text);
std::string path_figure(const Example& example);

}  // namespace inspector::audit
