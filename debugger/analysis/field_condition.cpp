#include "debugger/analysis/field_condition.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>

#include "debugger/support/spelling.h"

namespace inspector {
namespace {

using Kind = Value::Kind;

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && std::isspace(static_cast<unsigned char>(text.front())))
    text.remove_prefix(1);
  while (!text.empty() && std::isspace(static_cast<unsigned char>(text.back())))
    text.remove_suffix(1);
  return text;
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

bool is_in_name(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '$' || letter >= 0x80;
}

// Takes as many steps as there are from the start of `text`.
std::vector<FieldStep> take_field(std::string_view& text) {
  std::vector<FieldStep> steps;
  for (std::string_view rest = text;; text = rest) {
    FieldStep step;
    if (take(rest, "[")) {
      const auto [end, error] = std::from_chars(rest.begin(), rest.end(), step.index);
      rest.remove_prefix(end - rest.begin());
      if (error != std::errc() || !take(rest, "]")) return steps;
    } else {
      if (!take(rest, ".") && !take(rest, "->") && !steps.empty()) return steps;
      step.name.assign(rest.begin(), std::find_if_not(rest.begin(), rest.end(), is_in_name));
      if (step.name.empty()) return steps;
      rest.remove_prefix(step.name.size());
      if (step.name == "size") take(rest, "()");
    }
    steps.push_back(std::move(step));
  }
}

std::optional<long double> parse_number(const std::string& text) {
  char* end = nullptr;
  const long double number = std::strtold(text.c_str(), &end);
  return !text.empty() && *end == 0 ? std::optional(number) : std::nullopt;
}

bool means_null(std::string_view word) {
  return word == "null" || word == "NULL" || word == "nullptr" || word == "nullopt";
}

}  // namespace

Contents& contents_of(Names& names) {
  Contents* contents = names.contents();
  if (contents == nullptr) {
    throw Error("a snapshot does not hold the contents of blocks: this needs a process or a core");
  }
  return *contents;
}

std::vector<FieldStep> parse_field(std::string_view written) {
  std::string_view rest = trimmed(written);
  std::vector<FieldStep> steps = take_field(rest);
  if (steps.empty() || !rest.empty()) {
    throw Error(fmt::format("'{}' is no field such as url, body->size or items[3].name", written));
  }
  return steps;
}

FieldCondition::FieldCondition(std::string written) : written_(std::move(written)) {
  const std::string_view whole = trimmed(written_);
  std::string_view rest = whole;
  path_ = take_field(rest);
  field_ = whole.substr(0, whole.size() - rest.size());
  rest = trimmed(rest);
  for (const char* candidate : {"==", "!=", "<=", ">=", "!~", "<", ">", "~", "="}) {
    if (operator_.empty() && take(rest, candidate)) operator_ = candidate;
  }
  if (operator_ == "=") operator_ = "==";
  rest = trimmed(rest);
  if (path_.empty() || operator_.empty() || rest.empty()) {
    throw Error(fmt::format(
        "'{}' is not FIELD OP VALUE, where OP is ==, !=, <, <=, >, >=, ~ or !~ (contains)",
        written_));
  }
  const bool has_quote = rest[0] == '"' || rest[0] == '\'';
  is_quoted_ = has_quote && rest.size() >= 2 && rest.find(rest[0], 1) == rest.size() - 1;
  if (!is_quoted_ && (has_quote || rest.find_first_of(" &|") != std::string_view::npos)) {
    throw Error(
        fmt::format("'{}' must end in one value: put a text in quotes, and give each "
                    "condition by itself",
                    written_));
  }
  text_ = is_quoted_ ? rest.substr(1, rest.size() - 2) : rest;
  if (!is_quoted_) number_ = parse_number(text_);
}

void FieldCondition::refuse(const Value& value, std::string_view wanted) const {
  throw Error(fmt::format("in '{}', {} is of type {}: {}", written_, field_,
                          value.type.empty() ? "size_t" : value.type, wanted));
}

bool FieldCondition::holds_for(std::partial_ordering order) const {
  if (operator_ == "!=") return std::is_neq(order);
  return (std::is_eq(order) && operator_.ends_with('=')) ||
         (std::is_lt(order) && operator_[0] == '<') || (std::is_gt(order) && operator_[0] == '>');
}

bool FieldCondition::compare(const Value& value) const {
  const bool searches = operator_.ends_with('~');
  const bool is_null =
      value.kind == Kind::kNothing || (value.kind == Kind::kPointer && value.number == 0);
  if (!is_quoted_ && means_null(text_) && (operator_ == "==" || operator_ == "!=")) {
    return is_null == (operator_ == "==");
  }
  // What is not there is unequal to everything. That goes for a null `const char*` too.
  if (value.kind == Kind::kNothing || (is_null && !number_)) return operator_[0] == '!';
  if (value.kind == Kind::kText) {
    if (!searches) return holds_for(value.text <=> text_);
    return (value.text.find(text_) != std::string::npos) == (operator_ == "~");
  }
  if (value.kind >= Kind::kStruct) refuse(value, "name one of its fields, an element or its size");
  if (searches) refuse(value, "only a text can contain another");
  if (value.kind == Kind::kReal && value.type == "float" && number_) {
    return holds_for(static_cast<float>(value.number) <=> static_cast<float>(*number_));
  }
  if (value.kind == Kind::kReal && number_) {
    return holds_for(static_cast<double>(value.number) <=> static_cast<double>(*number_));
  }
  if (number_) return holds_for(value.number <=> *number_);
  if (value.kind == Kind::kTruth && (text_ == "true" || text_ == "false")) {
    return holds_for((value.number != 0) <=> (text_ == "true"));
  }
  if (value.kind != Kind::kEnumerator) {
    refuse(value, value.kind == Kind::kTruth     ? "compare it with true or false"
                  : value.kind == Kind::kPointer ? "compare it with null or an address"
                                                 : "compare it with a number");
  }
  const std::string name = text_.substr(text_.rfind(':') + 1);
  if (std::ranges::count(value.enumerators, name) == 0) {
    refuse(value, fmt::format("it has no {}{}", name, did_you_mean(name, value.enumerators)));
  }
  if (operator_ != "==" && operator_ != "!=") refuse(value, "use == or !=, or else a number");
  return (value.text == name) == (operator_ == "==");
}

Match FieldCondition::match(Names& names, BlockId block) {
  constexpr std::uint64_t kLongestText = 64 << 20;
  const Value value =
      contents_of(names).read(block, path_, {.elements = 0, .text_bytes = kLongestText});
  if (value.kind == Kind::kAbsent) {
    was_absent_ = true;
    return Match::kNo;
  }
  if (value.kind == Kind::kUnknown || (value.kind == Kind::kText && value.size > kLongestText)) {
    doubt_ = fmt::format("{} is not known for some blocks: {}", field_,
                         value.kind == Kind::kUnknown ? value.text : "it is too long");
    return Match::kMaybe;
  }
  was_present_ |= value.kind != Kind::kNothing;
  return compare(value) ? Match::kYes : Match::kNo;
}

std::optional<std::string> FieldCondition::why_never_found() const {
  if (!was_absent_ || was_present_) return std::nullopt;
  return fmt::format("none of the blocks has a field '{}'", field_);
}

}  // namespace inspector
