// Which blocks a type's name means, in options and rules alike: those of the type, of the classes
// derived from it, and arrays of them. A type that is only inferred can hide in other blocks too,
// so a block matches certainly, possibly or not at all.
//
//   Document, app::Document, ::Document, struct session, Document?, a typedef
//   Edit*[], Edit*[64]                  only arrays
//   <48 B>, <48 B from cache.c:20>, <from cache.c:20>, (48 B)     blocks without a type
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/analysis/lexicon.h"
#include "debugger/analysis/name_patterns.h"
#include "debugger/naming/names.h"

namespace inspector {

inline constexpr std::string_view kSitesNotRecorded = "some allocations were not recorded";

class TypeMatcher {
 public:
  // An unqualified name means the type with exactly that name; else the only one that ends in it;
  // else the only one of those that has blocks.
  TypeMatcher(const Heap& heap, Names& names, std::string_view written, Progress& progress);
  // For blocks of any of these types.
  TypeMatcher(const Heap& heap, Names& names, std::vector<TypeName> types);

  // False if the program has no such type, or if the name is ambiguous. No block then matches.
  bool is_known() const { return untyped_ || !accepted_.empty(); }
  // "'Node' could be a::Node or b::Node"; nothing unless the name is ambiguous.
  std::optional<std::string> ambiguity() const;
  // The same, and also if the type was chosen only because it alone has blocks at this stop.
  std::optional<std::string> ambiguity_in_program() const;
  // Whether the name leaves out scopes, so that it may mean another type at another stop.
  bool is_abbreviated() const { return candidates_.chosen().has_value(); }
  // "cache.c:20" for "<from cache.c:20>"; empty for a name without a site.
  std::string site() const { return untyped_ ? untyped_->written_site : ""; }
  // The qualified name of the type that was chosen.
  const std::string& meaning() const { return meaning_; }
  // The types of blocks that do not match although the name could mean them, or a base of them.
  // Each comes with the qualified name of the class that bears the name.
  std::map<TypeId, std::string> find_other_meanings(Progress& progress);
  // Whether the collector records the type, so that no other read is needed to find its blocks.
  bool is_registered() const;

  bool matches(BlockId block);
  Match match(BlockId block);
  // Why match() has said kMaybe: "the type is known only by inference".
  std::string_view doubt() const { return doubt_; }
  // One for each type that matches() has refused, though answers print it under the same name.
  std::vector<std::string> namesake_warnings() const;

 private:
  struct Untyped {
    std::string size;  // As it was written; empty for any.
    std::uint64_t bytes = 0;
    std::string written_site;
    std::optional<SitePattern> site;
  };
  // All that match() needs to know of the blocks of one type.
  struct Kinship {
    bool matches = false;
    bool may_derive = false;
    bool may_have_room = false;
    std::uint64_t smallest_whole = 0;  // Of the wanted types that may start with it; 0 for none.
  };

  bool read_untyped(std::string_view written);
  void resolve(Progress& progress);
  void accept(const std::string& name, const std::optional<TypeName>& type);
  Match match_untyped(BlockId block);
  const Kinship& kinship(TypeId id) {
    if (id < by_type_.size()) {
      if (const std::optional<Kinship>& known = by_type_[id]) return *known;
    }
    return find_kinship(id);
  }
  const Kinship& find_kinship(TypeId id);
  bool has_wanted_length(const TypeName& type) const;
  bool is_accepted(const TypeName& type);
  bool may_have_unknown_base(const TypeName& type);
  bool may_hide_in(BlockId block, TypeId type);

  const Heap& heap_;
  Names& names_;
  TypeSpelling spelling_;
  std::optional<Untyped> untyped_;
  std::set<std::string> accepted_;  // Qualified names: a type's, and its typedef's.
  std::string meaning_;
  Candidates candidates_;
  Candidates candidates_in_program_;  // Also those without blocks.
  std::vector<TypeName> types_;       // Every type that the name could mean.
  std::vector<std::optional<Kinship>> by_type_;
  std::set<std::string> namesakes_;
  std::optional<bool> lacks_debug_info_;
  std::string_view doubt_;
};

}  // namespace inspector
