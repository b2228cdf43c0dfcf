// The spelling of the names that options, rules, matchers and Python take, and the one rule for
// which thing an unqualified name means. docs/commands.md describes the language. TypeMatcher and
// HolderPattern apply it to a heap.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/naming/names.h"

namespace inspector {

// In this order, "and" is the minimum and "or" the maximum.
enum class Match : std::uint8_t { kNo, kMaybe, kYes };

// "editor::Edit" is also called "Edit", but "::Edit" is only the name outside every namespace.
bool is_called(std::string_view qualified, std::string_view wanted);

// The qualified names that a written name could stand for.
class Candidates {
 public:
  void add(std::string qualified, bool is_exact = false);
  // The exact one, or else the only one.
  std::optional<std::string> chosen() const;
  bool is_ambiguous() const { return names_.size() > 1 && !exact_; }
  // "'Node' could be a::Node or b::Node"
  std::string describe(std::string_view written) const;

 private:
  std::set<std::string> names_;
  std::optional<std::string> exact_;
};

// A type's name, without what may be written around it: "struct ", "::", "[64]" and "?".
class TypeSpelling {
 public:
  explicit TypeSpelling(std::string_view written);

  const std::string& name() const { return name_; }  // As normal_type_name() spells it.
  const std::string& array_suffix() const { return array_suffix_; }  // "[]", "[64]" or empty.
  bool could_mean(const std::string& qualified) const;
  // The qualified names of the program's types and typedefs that it could mean.
  std::vector<std::string> declared_names(Names& names) const;

  // Lets find_in() see through the program's typedefs.
  void learn_typedefs(Names& names);
  // The qualified name of the type, or of the base of it, that this could mean.
  std::optional<std::string> find_in(const TypeName& type) const;

 private:
  std::string name_;
  std::string array_suffix_;
  bool is_qualified_in_full_ = false;
  std::set<std::string> behind_typedefs_;
};

// A word read as a type and one of its slots.
struct FieldSpelling {
  std::string owner;   // Empty for any type.
  std::string member;  // As it follows its owner in answers: ".next", "[3].key", "+24".

  // "next" for ".next.key" and "[3].next"; empty if the member names no field.
  std::string_view first_field() const;
};

// Each way of reading a word as a field. "a::b[3]" has two: an element of an array of a::b, and one
// of a's field b. A plain name has none.
std::vector<FieldSpelling> read_as_field(std::string_view word);

// Compares a slot's name, such as "g_table[3].next", with what was written, in which "[]" stands
// for any index. kYes if the slot is that or a part of it. kMaybe if the written name goes on where
// the slot's ends, and so leads through the slot into another block.
Match match_slot_name(std::string_view name, std::string_view written);

// Splits at spaces, but not inside a name such as "<48 B>+8" or "pair<int, Edit*>.second".
std::vector<std::string> split_names(std::string_view text);

}  // namespace inspector
