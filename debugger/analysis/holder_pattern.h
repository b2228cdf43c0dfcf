// Which roots and references the name of a variable or a field means, in --ignore and in rules.
//
//   g_cache, app::g_cache, g_cache.buckets[], g_plugin->settings      a variable, or a part of one
//   Edit.previous, Edit::previous, Edit*[][3], <48 B>+8               a slot of a type
//   .previous, [].key, +24                                            a slot of any type
//
// The type is spelt as for TypeMatcher. If several variables or types go by an unqualified name,
// only those that hold a block through the named slot are candidates.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/name_patterns.h"
#include "debugger/analysis/type_matcher.h"

namespace inspector {

class HolderPattern {
 public:
  // `namesakes` is what match() says of a slot of a candidate that was not chosen.
  HolderPattern(const Heap& heap, Names& names, std::string written, Progress& progress,
                Match namesakes = Match::kMaybe);

  const std::string& written() const { return written_; }
  // "'cache' could be a::cache or b::cache": no candidate was chosen, or match() has said kYes to
  // a namesake.
  const std::optional<std::string>& ambiguity() const { return ambiguity_; }
  // Whether it is spelt like a field, whether or not any block has that field.
  bool reads_as_field() const { return reads_as_field_; }
  // Whether it has the shorthands with which a root in malloc memory is printed: "(Timer).on_tick",
  // "->next(x4)". Only that root's name can then match it.
  bool is_way_as_printed() const;
  // False if match() would say kNo to every reference.
  bool may_match_references() const {
    return !fields_.empty() || !slots_in_malloc_.empty() || is_way_as_printed();
  }

  // kMaybe is for a slot that the writer may have meant too, such as a namesake's.
  Match match(const RootName& root);
  // The same for a variable that points to a chunk. If the name goes on through that pointer, it
  // matches references of the overlay instead.
  Match match_anchor(const RootName& anchor);
  Match match(const Reference& reference);
  // Whether match() has said kYes.
  bool has_matched() const { return has_matched_; }
  // Why match() has first said kMaybe, and what to write instead.
  const std::string& doubt() const { return doubt_; }
  const std::string& cure() const { return cure_; }

 private:
  // One reading of the name as a field.
  struct Field {
    FieldSpelling spelling;
    std::optional<TypeMatcher> owner;  // Nothing for any type.
    // The other types of blocks that go by the owner's name, each with the class that has the name.
    std::map<TypeId, std::string> namesakes;
    Candidates in_use;  // Filled only if there are namesakes.
  };

  void add_field(FieldSpelling spelling, Progress& progress);
  void choose_owner(Field& field, Progress& progress);
  void choose_variable(Progress& progress);
  void follow_through_malloc(const Root& anchor, const RootName& name, Progress& progress);
  Match judge_variable(const RootName& root, Match found);
  Match match_variable(const RootName& root, bool& is_exact) const;
  Match match_field(Field& field, const Reference& reference);
  Match match_member(const std::string& member, const Reference& reference);
  Match doubt_depth();
  Match match_namesake(const Candidates& candidates, const std::string& name);
  Match doubt(std::string why, std::string cure);

  const Heap& heap_;
  Names& names_;
  std::string written_;
  Match namesakes_;
  bool reads_as_field_ = false;
  bool names_a_type_ = false;
  std::vector<Field> fields_;
  Candidates variables_;  // Not local ones, which have no qualified names to tell them apart.
  // The slots in chunks, by node and offset, that a name such as "g_app->cache" leads to.
  struct SlotInMalloc {
    Match match;
    RootName variable;
  };
  std::map<std::pair<BlockId, std::uint64_t>, SlotInMalloc> slots_in_malloc_;
  std::optional<std::string> ambiguity_;
  bool has_matched_ = false;
  std::string doubt_;
  std::string cure_;
};

}  // namespace inspector
