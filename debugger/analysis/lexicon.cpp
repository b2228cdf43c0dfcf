#include "debugger/analysis/lexicon.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "debugger/support/spelling.h"

namespace inspector {
namespace {

// Whether `name` is `tail`, or ends with the separator and `tail`.
bool ends_in(std::string_view name, std::string_view separator, std::string_view tail) {
  if (!name.ends_with(tail)) return false;
  name.remove_suffix(tail.size());
  return name.empty() || name.ends_with(separator);
}

template <typename List, typename Test>
bool any(const List& list, Test test) {
  return std::any_of(list.begin(), list.end(), test);
}

std::string lack(const Vocabulary& words, std::string_view what, const std::string& name,
                 std::span<const std::string> candidates) {
  const std::string hint = did_you_mean(name, candidates);
  const bool lacks_debug_info = hint.empty() && words.files.empty();
  return fmt::format("the program has no {} '{}'{}", what, name,
                     lacks_debug_info ? "; was it built with -g?" : hint);
}

}  // namespace

SitePattern::SitePattern(std::string_view written) {
  const std::size_t colon = written.rfind(':');
  const char* end = written.data() + written.size();
  int line = 0;
  if (colon != std::string_view::npos &&
      std::from_chars(written.data() + colon + 1, end, line).ptr == end && line > 0) {
    line_ = line;
    written = written.substr(0, colon);
  }
  if (written.ends_with("()") && !written.ends_with("operator()")) written.remove_suffix(2);
  name_ = written;
}

bool SitePattern::names_function(std::string_view function) const {
  if (has_line()) return false;
  return ends_in(function, "::", name_) ||
         (function.ends_with('>') && ends_in(function.substr(0, function.find('<')), "::", name_));
}

bool SitePattern::names_file(std::string_view file) const { return ends_in(file, "/", name_); }

bool SitePattern::matches(const std::vector<SourceLocation>& calls) const {
  return any(calls, [&](const SourceLocation& call) {
    return names_function(call.function) ||
           (names_file(call.file) && (!has_line() || call.line == line_));
  });
}

const Vocabulary& Lexicon::words(Names& names) {
  if (!words_) words_ = names.vocabulary();
  return *words_;
}

std::vector<TypeName> Lexicon::owners(Names& names, std::string_view holder) {
  std::vector<TypeName> all;
  for (const FieldSpelling& field : read_as_field(holder)) {
    for (TypeName& type : owners(names, field)) all.push_back(std::move(type));
  }
  return all;
}

std::vector<TypeName> Lexicon::owners(Names& names, const FieldSpelling& field) {
  const std::string_view member = field.first_field();
  if (member.empty() && field.owner.empty()) return {};
  std::set<std::string_view> declarers;
  for (const std::string_view known : words(names).fields) {
    if (known.size() > member.size() && ends_in(known, "::", member)) {
      declarers.insert(known.substr(0, known.size() - member.size() - 2));
    }
  }
  const auto declares = [&](const std::string& name) { return declarers.contains(name); };
  TypeSpelling owner(field.owner);
  if (!field.owner.empty()) owner.learn_typedefs(names);
  std::vector<TypeName> types;
  for (const TypeName& type : words(names).types) {
    const bool has_it =
        member.empty() || declares(type.qualified_name) || any(type.bases, declares);
    if (has_it && (field.owner.empty() || owner.find_in(type))) types.push_back(type);
  }
  return types;
}

std::string Lexicon::why_no_type(Names& names, const std::string& written) {
  std::vector<std::string> known;
  for (const TypeName& type : words(names).types) known.push_back(type.qualified_name);
  return lack(words(names), "type", written, known);
}

std::optional<std::string> Lexicon::why_no_site(Names& names, const std::string& written) {
  const SitePattern pattern(written);
  const Vocabulary& known = words(names);
  if (any(known.functions, [&](const auto& name) { return pattern.names_function(name); }) ||
      any(known.files, [&](const auto& name) { return pattern.names_file(name); })) {
    return std::nullopt;
  }
  return lack(known, "function or source file", written, known.functions);
}

std::optional<std::string> Lexicon::why_no_holder(Names& names, const std::string& written) {
  const Vocabulary& known = words(names);
  const std::string variable = written.substr(0, written.find_first_of(".["));
  const bool is_global = !variable.empty() && any(known.globals, [&](const std::string& name) {
    return is_called(name, variable);
  });
  // The vocabulary cannot vouch for an offset or an index. Only a block that has one can.
  const std::vector<FieldSpelling> readings = read_as_field(written);
  const bool is_field = any(readings, [&](const FieldSpelling& field) {
    return !field.first_field().empty() && !owners(names, field).empty();
  });
  if (!is_global && !is_field) {
    const bool has_dot = written.find('.') != std::string::npos;
    std::vector<std::string> candidates = known.globals;
    for (std::string field : known.fields) {
      const std::size_t colons = field.rfind("::");
      if (has_dot && colons != std::string::npos) field.replace(colons, 2, ".");
      candidates.push_back(std::move(field));
    }
    return lack(known, "global or field", written, candidates);
  }
  // Which type each further member belongs to is not known here, but some type must have it.
  const std::string members = readings.empty() ? "" : readings.front().member;
  for (std::size_t dot = members.find('.'); dot != std::string::npos;
       dot = members.find('.', dot + 1)) {
    const std::string member(FieldSpelling{.member = members.substr(dot)}.first_field());
    if (!any(known.fields, [&](const std::string& name) { return ends_in(name, "::", member); })) {
      return lack(known, "field", member, {});
    }
  }
  return std::nullopt;
}

}  // namespace inspector
