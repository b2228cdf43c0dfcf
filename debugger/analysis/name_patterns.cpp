#include "debugger/analysis/name_patterns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kMemberStarts = ".[+";

bool is_one_of(char letter, std::string_view letters) { return letters.find(letter) != kNowhere; }

// A copy with '_' in place of all that stands in angle brackets, parentheses or braces, so that a
// search finds only the word's own punctuation.
std::string blank_brackets(std::string_view word) {
  std::string outer(word);
  int depth = 0;
  for (char& letter : outer) {
    if (is_one_of(letter, "<({")) ++depth;
    if (depth == 0) continue;
    if (is_one_of(letter, ">)}")) --depth;
    letter = '_';
  }
  return outer;
}

// Where the member starts, given the first bracket after a type's name. A bracket can be an array
// type's length or a slot's index. It is the index if it comes last or follows a length.
std::size_t member_after_brackets(std::string_view outer, std::size_t first) {
  std::size_t last = first;
  std::size_t end = first;
  while (end < outer.size() && outer[end] == '[') {
    last = end;
    end = std::min(outer.find(']', end), outer.size() - 1) + 1;
  }
  if (end == outer.size()) return last;
  if (outer[end] == '?') return end + 1;
  return last == first ? end : last;
}

}  // namespace

bool is_called(std::string_view qualified, std::string_view wanted) {
  if (wanted.starts_with("::")) return qualified == wanted.substr(2);
  if (!qualified.ends_with(wanted)) return false;
  qualified.remove_suffix(wanted.size());
  return qualified.empty() || qualified.ends_with("::");
}

void Candidates::add(std::string qualified, bool is_exact) {
  if (is_exact) exact_ = qualified;
  names_.insert(std::move(qualified));
}

std::optional<std::string> Candidates::chosen() const {
  return exact_ || names_.size() != 1 ? exact_ : *names_.begin();
}

std::string Candidates::describe(std::string_view written) const {
  constexpr std::size_t kMostListed = 8;
  std::string text = fmt::format("'{}' could be ", written);
  std::size_t listed = 0;
  for (const std::string& name : names_) {
    const std::size_t rest = names_.size() - listed;
    if (listed == kMostListed && rest > 1) return fmt::format("{} or {} others", text, rest);
    if (listed++ != 0) text += rest == 1 ? " or " : ", ";
    text += name;
  }
  return text;
}

TypeSpelling::TypeSpelling(std::string_view written) {
  if (written.ends_with('?')) written.remove_suffix(1);
  for (const std::string_view keyword : {"struct ", "class ", "union "}) {
    if (written.starts_with(keyword)) written.remove_prefix(keyword.size());
  }
  is_qualified_in_full_ = written.starts_with("::");
  name_ = normal_type_name(written.substr(is_qualified_in_full_ ? 2 : 0));
  const std::size_t bracket = name_.find('[', name_.rfind('>') + 1);
  if (bracket != kNowhere && name_.ends_with(']')) {
    array_suffix_ = name_.substr(bracket);
    name_.resize(bracket);
  }
}

bool TypeSpelling::could_mean(const std::string& qualified) const {
  const std::string normal = normal_type_name(qualified);
  if (is_qualified_in_full_) return normal == name_;
  return is_called(normal, name_) || normal_type_name(short_type_name(qualified)) == name_;
}

std::vector<std::string> TypeSpelling::declared_names(Names& names) const {
  std::vector<std::string> found;
  for (const std::string& name : names.type_names_like(bare_name(name_))) {
    if (could_mean(name)) found.push_back(normal_type_name(name));
  }
  return found;
}

void TypeSpelling::learn_typedefs(Names& names) {
  std::vector<std::string> spellings = declared_names(names);
  spellings.push_back(name_);
  for (const std::string& spelling : spellings) {
    const std::optional<TypeName> type = names.find_type(spelling);
    if (type) behind_typedefs_.insert(normal_type_name(type->qualified_name));
  }
}

std::optional<std::string> TypeSpelling::find_in(const TypeName& type) const {
  const auto is_meant = [&](const std::string& qualified) {
    return could_mean(qualified) || behind_typedefs_.contains(normal_type_name(qualified));
  };
  const bool is_printed_so = !is_qualified_in_full_ && normal_type_name(type.name) == name_;
  if (is_printed_so || is_meant(type.qualified_name)) return normal_type_name(type.qualified_name);
  const auto base = std::ranges::find_if(type.bases, is_meant);
  return base != type.bases.end() ? std::optional(normal_type_name(*base)) : std::nullopt;
}

std::string_view FieldSpelling::first_field() const {
  const std::size_t dot = member.find('.');
  if (dot == kNowhere || member.starts_with('+')) return {};
  const std::string_view rest = std::string_view(member).substr(dot + 1);
  return rest.substr(0, rest.find_first_of(".[|"));
}

std::vector<FieldSpelling> read_as_field(std::string_view word) {
  const std::string outer = blank_brackets(word);
  const auto split = [&](std::size_t owner_end, std::size_t member) {
    return FieldSpelling{std::string(word.substr(0, owner_end)), std::string(word.substr(member))};
  };
  // Paths print spaces between a type and its slot.
  for (std::size_t at = 1; at < outer.size(); ++at) {
    if (outer[at - 1] != ' ' || !is_one_of(outer[at], kMemberStarts)) continue;
    return {split(outer.find_last_not_of(' ', at - 1) + 1, at)};
  }

  std::vector<FieldSpelling> readings;
  const std::size_t first = outer.find_first_of(kMemberStarts);
  if (first != kNowhere) {
    const bool has_brackets = first != 0 && outer[first] == '[';
    const std::size_t member = has_brackets ? member_after_brackets(outer, first) : first;
    if (member < word.size()) readings.push_back(split(member, member));
  }
  const std::size_t colons = outer.rfind("::", first);
  if (colons != kNowhere && colons != 0 && outer.find('.') == kNowhere) {
    readings.push_back(split(colons, colons + 2));
    readings.back().member.insert(0, 1, '.');
  }
  return readings;
}

Match match_slot_name(std::string_view name, std::string_view written) {
  if (name.empty() || written.empty()) return Match::kNo;
  while (!name.empty() && !written.empty()) {
    if (written.starts_with("[]") && name.starts_with('[')) {
      name.remove_prefix(std::min(name.find(']'), name.size() - 1));
      written.remove_prefix(1);
    }
    if (name.front() != written.front()) return Match::kNo;
    name.remove_prefix(1);
    written.remove_prefix(1);
  }
  if (!written.empty()) return is_one_of(written.front(), ".[-") ? Match::kMaybe : Match::kNo;
  return name.empty() || is_one_of(name.front(), ".[-+(") ? Match::kYes : Match::kNo;
}

std::vector<std::string> split_names(std::string_view text) {
  const std::string outer = blank_brackets(text);
  std::vector<std::string> words;
  bool is_in_word = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_space = std::isspace(static_cast<unsigned char>(outer[at])) != 0;
    if (!is_space && !is_in_word) words.emplace_back();
    if (!is_space) words.back() += text[at];
    is_in_word = !is_space;
  }
  return words;
}

}  // namespace inspector
