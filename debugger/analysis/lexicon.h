// Whether a program has the names that a rule uses. A rule about a name that it lacks would pass
// for ever.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/analysis/name_patterns.h"
#include "debugger/naming/names.h"

namespace inspector {

// A rule's `site`: "open_document", "editor.cpp" or "editor.cpp:88".
class SitePattern {
 public:
  explicit SitePattern(std::string_view written);

  bool has_line() const { return line_ != 0; }
  bool names_function(std::string_view function) const;
  bool names_file(std::string_view file) const;
  bool matches(const std::vector<SourceLocation>& calls) const;

 private:
  std::string name_;
  int line_ = 0;
};

// Reads a program's vocabulary when first asked, and can then serve its later stops.
class Lexicon {
 public:
  // The classes in which "Type.field", ".field" or "Type+24" names a slot.
  std::vector<TypeName> owners(Names& names, std::string_view holder);

  // For a name that TypeMatcher does not know.
  std::string why_no_type(Names& names, const std::string& written);
  // These two return nothing if the program has the name.
  std::optional<std::string> why_no_site(Names& names, const std::string& written);
  std::optional<std::string> why_no_holder(Names& names, const std::string& written);

 private:
  std::vector<TypeName> owners(Names& names, const FieldSpelling& field);
  const Vocabulary& words(Names& names);

  std::optional<Vocabulary> words_;
};

}  // namespace inspector
