// Whether a program has the names that a rule uses. A rule about a name that it lacks would pass
// for ever.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/naming/names.h"

namespace inspector::audit {

// A rule's `type`, spelt as Names spells it.
std::string wanted_type_name(std::string_view written);
// Whether a type is the wanted one or derives from it.
bool is_kind_of(const TypeName& type, const std::string& wanted);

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

// Reads a program's vocabulary when first asked, and can then serve its later stops. Each why_no_*
// returns nothing if the program has the name.
class Lexicon {
 public:
  // The wanted type first, then those derived from it; empty if the program lacks it.
  std::vector<TypeName> family(Names& names, const std::string& wanted);
  // The classes in which "Type.field" or ".field" names a field.
  std::vector<TypeName> owners(Names& names, std::string_view holder);

  std::optional<std::string> why_no_type(Names& names, const std::string& written);
  std::optional<std::string> why_no_site(Names& names, const std::string& written);
  std::optional<std::string> why_no_holder(Names& names, const std::string& written);

 private:
  const Vocabulary& words(Names& names);

  std::optional<Vocabulary> words_;
};

}  // namespace inspector::audit
