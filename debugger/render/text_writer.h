// Text for a terminal: lines, aligned tables and colour. Everything written passes through
// printable(), so a name from the target can neither start a line nor send an escape sequence.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/support/format.h"

namespace inspector {

enum class Style : std::uint8_t {
  kPlain,
  kBold,
  kFaint,
  kType,
  kAddress,
  kName,
  kWarning,
  kGood,
  kBad
};

// Part of a line: Text("global ") + Text(name, Style::kName) + " holds it".
class Text {
 public:
  Text() = default;
  Text(std::string_view text, Style style = Style::kPlain);
  Text(const std::string& text, Style style = Style::kPlain)
      : Text(std::string_view(text), style) {}
  Text(const char* text, Style style = Style::kPlain) : Text(std::string_view(text), style) {}

  Text& operator+=(const Text& more);
  friend Text operator+(Text left, const Text& right) { return left += right; }

  bool empty() const { return plain_.empty(); }
  std::size_t width() const;
  const std::string& plain() const { return plain_; }
  const std::string& coloured() const { return coloured_; }

 private:
  std::string plain_;
  std::string coloured_;
};

// An address, in the colour of addresses.
Text address_text(std::uint64_t address);

enum class Align : std::uint8_t { kLeft, kRight };

struct Column {
  std::string heading;  // If no column has one, there is no heading row.
  Align align = Align::kLeft;
};

// A column whose cells are all empty is left out. A row may be short; its last cell then runs on
// without widening its column.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Text>> rows;

  void add(std::vector<Text> row) { rows.push_back(std::move(row)); }
};

class TextWriter {
 public:
  explicit TextWriter(bool colour = false) : colour_(colour) {}

  void line(const Text& text, std::size_t indent = 0);
  // An empty line, unless it would come first or after another.
  void gap();
  void table(const Table& table, std::size_t indent = 0);
  // "... 490 more roots; --max-paths shows them". Nothing if `count` is 0.
  void omitted(std::uint64_t count, std::string_view singular, std::string_view option,
               std::size_t indent = 0);
  void warning(std::string_view text);
  // A document for another program, such as DOT, as it is.
  void verbatim(std::string_view text) { out_ += text; }

  const std::string& str() const { return out_; }

 private:
  bool colour_;
  std::string out_;
};

}  // namespace inspector
