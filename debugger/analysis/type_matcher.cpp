#include "debugger/analysis/type_matcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "debugger/naming/rounding.h"
#include "debugger/support/format.h"
#include "debugger/support/sizes.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

constexpr std::string_view kOnlyInferred = "the type is known only by inference";
constexpr std::string_view kUnknownBases =
    "classes without debug info may be derived from the type";

bool is_array(const TypeName& type) { return type.name.ends_with(']'); }

// The types that blocks have.
std::vector<TypeId> types_in_heap(const Heap& heap, Names& names, Progress& progress) {
  std::vector<TypeId> found;
  std::vector<bool> seen;
  for (BlockId block = 0, count = heap.block_count(); block < count; ++block) {
    if (block % 16384 == 0) progress.step("finding the type", double(block) / count);
    const TypeId id = names.type_of(block);
    if (id >= seen.size()) seen.resize(std::size_t{id} + 1);
    if (id == kNoType || seen[id]) continue;
    seen[id] = true;
    found.push_back(id);
  }
  return found;
}

}  // namespace

TypeMatcher::TypeMatcher(const Heap& heap, Names& names, std::string_view written,
                         Progress& progress)
    : heap_(heap), names_(names), spelling_(written) {
  if (!read_untyped(written)) resolve(progress);
}

TypeMatcher::TypeMatcher(const Heap& heap, Names& names, std::vector<TypeName> types)
    : heap_(heap), names_(names), spelling_(""), types_(std::move(types)) {
  for (const TypeName& type : types_) accepted_.insert(normal_type_name(type.qualified_name));
}

bool TypeMatcher::read_untyped(std::string_view written) {
  if (!(written.starts_with('<') && written.ends_with('>')) &&
      !(written.starts_with('(') && written.ends_with(')'))) {
    return false;
  }
  constexpr std::string_view kFrom = " from ";
  const std::string inside = " " + std::string(written.substr(1, written.size() - 2));
  const std::size_t from = inside.find(kFrom);
  Untyped untyped;
  if (from != std::string::npos) {
    untyped.written_site = inside.substr(from + kFrom.size());
    untyped.site.emplace(untyped.written_site);
  }
  if (from != 0) {
    std::string digits = untyped.size = inside.substr(1, from - 1);
    std::erase(digits, ',');
    const std::optional<std::uint64_t> bytes = parse_size(digits);
    if (!bytes) return false;
    untyped.bytes = *bytes;
  }
  untyped_ = std::move(untyped);
  return true;
}

void TypeMatcher::accept(const std::string& name, const std::optional<TypeName>& type) {
  accepted_.insert(name);
  meaning_ = type ? normal_type_name(type->qualified_name) : name;
  accepted_.insert(meaning_);
}

void TypeMatcher::resolve(Progress& progress) {
  if (const std::optional<TypeName> exact = names_.find_type(spelling_.name())) {
    types_ = {*exact};
    return accept(spelling_.name(), exact);
  }
  std::set<std::string> in_heap;
  std::vector<std::string> spellings;
  for (const TypeId id : types_in_heap(heap_, names_, progress)) {
    const TypeName& type = names_.type(id);
    in_heap.insert(normal_type_name(type.qualified_name));
    for (const std::string& base : type.bases) in_heap.insert(normal_type_name(base));
    // A block may be printed under a name that its qualified one does not give, such as "string".
    if (auto name = spelling_.find_in(type)) spellings.push_back(std::move(*name));
  }
  for (const std::string& name : in_heap) {
    if (spelling_.could_mean(name)) spellings.push_back(name);
  }
  for (std::string& name : spelling_.declared_names(names_)) spellings.push_back(std::move(name));

  // A typedef and its struct are one candidate.
  std::map<std::string, std::string> candidates;
  for (const std::string& spelling : spellings) {
    const std::optional<TypeName> type = names_.find_type(spelling);
    const std::string meant = type ? normal_type_name(type->qualified_name) : spelling;
    if (!candidates.try_emplace(meant, spelling).second) continue;
    // No debug info lists a type such as `char`, and blocks have it only by inference.
    types_.push_back(type.value_or(TypeName{.qualified_name = spelling}));
  }
  const auto has_blocks = [&](const auto& candidate) {
    return in_heap.contains(candidate.first) || in_heap.contains(candidate.second);
  };
  const bool some_have_blocks = std::ranges::any_of(candidates, has_blocks);
  for (const auto& candidate : candidates) {
    candidates_in_program_.add(candidate.second);
    if (!some_have_blocks || has_blocks(candidate)) candidates_.add(candidate.second);
  }
  if (const std::optional<std::string> chosen = candidates_.chosen()) {
    return accept(*chosen, names_.find_type(*chosen));
  }
  types_.clear();
}

std::optional<std::string> TypeMatcher::ambiguity() const {
  if (!candidates_.is_ambiguous()) return std::nullopt;
  return candidates_.describe(spelling_.name());
}

std::optional<std::string> TypeMatcher::ambiguity_in_program() const {
  if (!candidates_in_program_.is_ambiguous()) return std::nullopt;
  return candidates_in_program_.describe(spelling_.name());
}

std::map<TypeId, std::string> TypeMatcher::find_other_meanings(Progress& progress) {
  std::map<TypeId, std::string> others;
  if (untyped_) return others;
  TypeSpelling wider = spelling_;
  wider.learn_typedefs(names_);
  for (const TypeId id : types_in_heap(heap_, names_, progress)) {
    if (is_known() && kinship(id).matches) continue;
    const TypeName& type = names_.type(id);
    const std::optional<std::string> name = wider.find_in(type);
    if (name && has_wanted_length(type)) others.emplace(id, *name);
  }
  return others;
}

std::vector<std::string> TypeMatcher::namesake_warnings() const {
  std::vector<std::string> warnings;
  warnings.reserve(namesakes_.size());
  for (const std::string& other : namesakes_) {
    warnings.push_back(fmt::format("blocks of {} are left out: that is another type than {}", other,
                                   spelling_.name()));
  }
  return warnings;
}

bool TypeMatcher::is_registered() const {
  return !types_.empty() && std::ranges::all_of(types_, [](const TypeName& type) {
    return type.evidence == Evidence::kRegistered;
  });
}

bool TypeMatcher::has_wanted_length(const TypeName& type) const {
  const std::string& suffix = spelling_.array_suffix();
  const std::string printed = normal_type_name(type.name);
  return printed.ends_with(suffix) || without_indexes(printed).ends_with(suffix);
}

bool TypeMatcher::is_accepted(const TypeName& type) {
  if (!has_wanted_length(type)) return false;
  // In an array of arrays the element's own name has a length in it.
  if (!spelling_.array_suffix().empty() && type.qualified_name.ends_with(']')) {
    const std::string printed = normal_type_name(type.name);
    const std::string whole_name = spelling_.name() + spelling_.array_suffix();
    return printed == whole_name || without_indexes(printed) == whole_name;
  }
  const auto is_wanted = [&](const std::string& name) {
    return accepted_.contains(normal_type_name(name));
  };
  const auto is_kind_of_wanted = [&](const TypeName& each) {
    return is_wanted(each.qualified_name) || std::ranges::any_of(each.bases, is_wanted);
  };
  if (is_kind_of_wanted(type)) return true;
  // A block that was registered under a typedef's name has only that name.
  const auto meant = type.size == 0 ? names_.find_type(type.qualified_name) : std::nullopt;
  return meant && is_kind_of_wanted(*meant);
}

// Only debug info tells a class's bases. A registered name without any is usually no class at all,
// but a C program's own word or a number, so it counts only if the whole program lacks debug info.
bool TypeMatcher::may_have_unknown_base(const TypeName& type) {
  if (type.size != 0 || is_array(type) || type.qualified_name.starts_with("std::")) return false;
  if (type.evidence == Evidence::kVtable) return true;
  // Boehm GC's own blocks have names that start like this.
  if (type.evidence != Evidence::kRegistered || type.name.starts_with("GC_")) return false;
  if (!lacks_debug_info_) {
    lacks_debug_info_ =
        std::ranges::all_of(types_, [](const auto& one) { return one.size == 0; }) &&
        names_.vocabulary().files.empty();
  }
  return *lacks_debug_info_;
}

const TypeMatcher::Kinship& TypeMatcher::find_kinship(TypeId id) {
  if (id >= by_type_.size()) by_type_.resize(std::size_t{id} + 1);
  const TypeName type = names_.type(id);
  Kinship found = {.matches = is_accepted(type)};
  if (!found.matches && spelling_.array_suffix().empty() &&
      normal_type_name(type.name) == spelling_.name()) {
    namesakes_.insert(type.qualified_name);
  }
  if (!found.matches) found.may_derive = may_have_unknown_base(type);
  // An array's length is only what its block has room for, so its first element may be a header,
  // and C uses bytes for any memory. Only an array of pointers is taken at its word.
  const bool is_of_pointers = is_array(type) && type.qualified_name.ends_with('*');
  found.may_have_room = type.evidence == Evidence::kInferred && !is_of_pointers &&
                        std::ranges::count(types_, Evidence::kInferred, &TypeName::evidence) != 0;
  if (!found.matches && type.evidence == Evidence::kInferred && !is_array(type)) {
    for (const TypeName& wanted : types_) {
      if (wanted.evidence != Evidence::kInferred || !names_.may_start_with(wanted, type)) continue;
      const std::uint64_t size = std::max<std::uint64_t>(wanted.size, 1);
      if (found.smallest_whole == 0 || size < found.smallest_whole) found.smallest_whole = size;
    }
  }
  return by_type_[id].emplace(found);
}

Match TypeMatcher::match_untyped(BlockId block) {
  if (names_.type_of(block) != kNoType) return Match::kNo;
  const std::uint64_t size = heap_.extent(block).size();
  if (!untyped_->size.empty() && size != untyped_->bytes && format_bytes(size) != untyped_->size) {
    return Match::kNo;
  }
  if (!untyped_->site) return Match::kYes;
  const SiteId site = names_.site_of(block);
  if (site == kNoSite || names_.site(site).empty()) {
    doubt_ = kSitesNotRecorded;
    return Match::kMaybe;
  }
  return untyped_->site->matches({names_.site(site).front()}) ? Match::kYes : Match::kNo;
}

bool TypeMatcher::matches(BlockId block) {
  if (untyped_) return match_untyped(block) == Match::kYes;
  const TypeId type = names_.type_of(block);
  return type != kNoType && is_known() && kinship(type).matches;
}

// A block without a type may hold anything that fits: behind a header, in an array, or with more
// after it. One with an inferred type may hold it in the room that its own type leaves, or be a
// larger struct that only starts with its own type.
bool TypeMatcher::may_hide_in(BlockId block, TypeId type) {
  const std::uint64_t size = heap_.extent(block).size();
  std::uint64_t room = size;
  if (type != kNoType) {
    const Kinship& kin = kinship(type);
    if (kin.smallest_whole != 0 && kin.smallest_whole <= size) return true;
    if (!kin.may_have_room) return false;
    const TypeName& shown = names_.type(type);
    const bool is_filled = is_array(shown)
                               ? heap_.block(block).scanning == Scanning::kNone
                               : shown.size >= size || could_be_rounding(shown.size, size);
    if (is_filled) return false;
    if (shown.size > 1) room -= std::min(room, shown.size);
  }
  return std::ranges::any_of(types_, [&](const TypeName& wanted) {
    return wanted.evidence == Evidence::kInferred && wanted.size <= room;
  });
}

Match TypeMatcher::match(BlockId block) {
  if (untyped_) return match_untyped(block);
  const TypeId type = names_.type_of(block);
  if (type != kNoType && is_known()) {
    const Kinship& kin = kinship(type);
    if (kin.matches) return Match::kYes;
    if (!kin.may_derive && !kin.may_have_room && kin.smallest_whole == 0) return Match::kNo;
  }
  if (types_.empty()) return Match::kNo;
  if (may_hide_in(block, type)) {
    doubt_ = kOnlyInferred;
    return Match::kMaybe;
  }
  const auto fits = [&](const TypeName& one) { return one.size <= heap_.extent(block).size(); };
  if (type == kNoType || !kinship(type).may_derive || std::ranges::none_of(types_, fits)) {
    return Match::kNo;
  }
  if (doubt_.empty()) doubt_ = kUnknownBases;
  return Match::kMaybe;
}

}  // namespace inspector
