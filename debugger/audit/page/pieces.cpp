#include "debugger/audit/page/pieces.h"

#include <sstream>

#include "debugger/audit/markup.h"

namespace inspector::audit {

std::string clipped(std::string_view text) {
  constexpr std::size_t kLongestText = 600;
  if (text.size() <= kLongestText) return std::string(text);
  const auto is_continuation = [&](std::size_t at) { return (text[at] & 0xc0) == 0x80; };
  std::size_t head = kLongestText / 2;
  std::size_t tail = text.size() - kLongestText / 2;
  while (head > 0 && is_continuation(head)) --head;
  while (tail < text.size() && is_continuation(tail)) ++tail;
  return fmt::format("{}\u2026{}", text.substr(0, head), text.substr(tail));
}

std::string html(std::string_view text) { return escape_markup(clipped(text)); }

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

std::string as_preformatted(const TextWriter& text) {
  std::string markup;
  std::istringstream lines(text.str());
  for (std::string line; std::getline(lines, line);) markup += html(line) + "\n";
  return "<pre>" + markup + "</pre>";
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

}  // namespace inspector::audit
