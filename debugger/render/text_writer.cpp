#include "debugger/render/text_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "debugger/support/address.h"

namespace inspector {
namespace {

// One very long name pushes its own row along, not every other row.
constexpr std::size_t kWidestAlignedCell = 48;

const char* terminal_code(Style style) {
  constexpr const char* kCodes[] = {"", "1", "2", "36", "34", "32", "33", "1;32", "1;31"};
  return kCodes[static_cast<std::size_t>(style)];
}

}  // namespace

Text::Text(std::string_view text, Style style) : plain_(printable(text)) {
  coloured_ = style == Style::kPlain || plain_.empty()
                  ? plain_
                  : fmt::format("\x1b[{}m{}\x1b[0m", terminal_code(style), plain_);
}

Text& Text::operator+=(const Text& more) {
  plain_ += more.plain_;
  coloured_ += more.coloured_;
  return *this;
}

std::size_t Text::width() const {
  return static_cast<std::size_t>(
      std::count_if(plain_.begin(), plain_.end(), [](char byte) { return (byte & 0xc0) != 0x80; }));
}

Text address_text(std::uint64_t address) { return {hex(address), Style::kAddress}; }

void TextWriter::line(const Text& text, std::size_t indent) {
  if (!text.empty()) out_.append(indent, ' ');
  out_ += colour_ ? text.coloured() : text.plain();
  out_ += '\n';
}

void TextWriter::gap() {
  if (!out_.empty() && !out_.ends_with("\n\n")) out_ += '\n';
}

void TextWriter::table(const Table& table, std::size_t indent) {
  if (table.rows.empty()) return;
  std::vector<Column> columns = table.columns;
  for (const auto& row : table.rows) columns.resize(std::max(columns.size(), row.size()));
  std::vector<std::size_t> widths(columns.size());
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const bool runs_on = i + 1 == row.size() && columns[i].align == Align::kLeft;
      const std::size_t most = runs_on ? 1 : kWidestAlignedCell;
      widths[i] = std::max(widths[i], std::min(row[i].width(), most));
    }
  }
  std::vector<Text> headings(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (widths[i] == 0) continue;
    headings[i] = Text(columns[i].heading, Style::kFaint);
    widths[i] = std::max(widths[i], headings[i].width());
  }

  const auto write_row = [&](const std::vector<Text>& row) {
    Text text;
    std::size_t owed = 0;  // Spaces are written only when something follows them.
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::size_t padding = widths[i] - std::min(widths[i], row[i].width());
      if (columns[i].align == Align::kRight) owed += padding;
      if (!row[i].empty()) text += Text(std::string(std::exchange(owed, 0), ' ')) + row[i];
      owed += 2 + (columns[i].align == Align::kLeft ? padding : 0);
    }
    if (!text.empty()) line(text, indent);
  };
  write_row(headings);
  for (const auto& row : table.rows) write_row(row);
}

void TextWriter::omitted(std::uint64_t count, std::string_view singular, std::string_view option,
                         std::size_t indent) {
  if (count == 0) return;
  line({fmt::format("... {}; {} shows {}", counted(count, fmt::format("more {}", singular)), option,
                    count == 1 ? "it" : "them"),
        Style::kFaint},
       indent);
}

void TextWriter::warning(std::string_view text) { line(Text("warning: ", Style::kWarning) + text); }

}  // namespace inspector
