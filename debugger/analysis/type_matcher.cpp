#include "debugger/analysis/type_matcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "debugger/analysis/ignore_filter.h"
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

// The types that blocks have, and their bases: qualified names, each with the name that is printed.
std::map<std::string, std::string> types_in_heap(const Heap& heap, Names& names,
                                                 Progress& progress) {
  std::map<std::string, std::string> found;
  std::vector<bool> seen;
  for (BlockId block = 0, count = heap.block_count(); block < count; ++block) {
    if (block % 16384 == 0) progress.step("finding the type", double(block) / count);
    const TypeId id = names.type_of(block);
    if (id >= seen.size()) seen.resize(std::size_t{id} + 1);
    if (id == kNoType || seen[id]) continue;
    seen[id] = true;
    const TypeName& type = names.type(id);
    std::string& printed = found[normal_type_name(type.qualified_name)];
    if (!is_array(type)) printed = normal_type_name(type.name);
    for (const std::string& base : type.bases) found.try_emplace(normal_type_name(base));
  }
  return found;
}

}  // namespace

TypeMatcher::TypeMatcher(const Heap& heap, Names& names, std::string_view written,
                         Progress& progress)
    : heap_(heap), names_(names) {
  if (read_untyped(written)) return;
  if (written.ends_with('?')) written.remove_suffix(1);
  for (const std::string_view keyword : {"struct ", "class ", "union "}) {
    if (written.starts_with(keyword)) written.remove_prefix(keyword.size());
  }
  const bool is_qualified_in_full = written.starts_with("::");
  name_ = whole_name_ = normal_type_name(written.substr(is_qualified_in_full ? 2 : 0));
  if (const std::size_t bracket = name_.find('[', name_.rfind('>') + 1);
      bracket != std::string::npos && name_.ends_with(']')) {
    array_suffix_ = name_.substr(bracket);
    name_.resize(bracket);
  }
  resolve(is_qualified_in_full, progress);
}

TypeMatcher::TypeMatcher(const Heap& heap, Names& names, std::vector<TypeName> types)
    : heap_(heap), names_(names), types_(std::move(types)) {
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
  if (from != std::string::npos) untyped.site.emplace(inside.substr(from + kFrom.size()));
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

bool TypeMatcher::goes_by_wanted_name(const std::string& qualified_name) const {
  return is_called(qualified_name, name_) ||
         normal_type_name(short_type_name(qualified_name)) == name_;
}

void TypeMatcher::accept(const std::string& name, const std::optional<TypeName>& type) {
  accepted_.insert(name);
  if (type) accepted_.insert(normal_type_name(type->qualified_name));
}

void TypeMatcher::resolve(bool is_qualified_in_full, Progress& progress) {
  if (const std::optional<TypeName> exact = names_.find_type(name_)) {
    types_ = {*exact};
    return accept(name_, exact);
  }
  const std::map<std::string, std::string> in_heap = types_in_heap(heap_, names_, progress);
  std::vector<std::string> spellings;
  for (const auto& [qualified, printed] : in_heap) {
    if (qualified == name_ ||
        (!is_qualified_in_full && (printed == name_ || goes_by_wanted_name(qualified)))) {
      spellings.push_back(qualified);
    }
  }
  if (!is_qualified_in_full) {
    for (const std::string& name : names_.type_names_like(bare_name(name_))) {
      if (goes_by_wanted_name(name)) spellings.push_back(normal_type_name(name));
    }
  }

  // A typedef and its struct are one candidate.
  std::map<std::string, std::string> candidates;
  for (const std::string& spelling : spellings) {
    const std::optional<TypeName> type = names_.find_type(spelling);
    const std::string meant = type ? normal_type_name(type->qualified_name) : spelling;
    if (!candidates.try_emplace(meant, spelling).second) continue;
    // No debug info lists a type such as `char`, and blocks have it only by inference.
    types_.push_back(type.value_or(TypeName{.qualified_name = spelling}));
  }
  std::vector<std::string> all;
  std::vector<std::string> with_blocks;
  for (const auto& [meant, spelling] : candidates) {
    all.push_back(spelling);
    if (in_heap.contains(meant) || in_heap.contains(spelling)) with_blocks.push_back(spelling);
  }
  const std::vector<std::string>& best = with_blocks.empty() ? all : with_blocks;
  if (best.size() == 1) return accept(best[0], names_.find_type(best[0]));
  ambiguous_ = best;
  types_.clear();
}

std::optional<std::string> TypeMatcher::ambiguity() const {
  constexpr std::size_t kMostListed = 8;
  if (ambiguous_.empty()) return std::nullopt;
  const std::size_t listed = std::min(ambiguous_.size() - 1, kMostListed);
  std::string text = fmt::format("'{}' could be ", name_);
  for (std::size_t i = 0; i < listed; ++i) text += (i == 0 ? "" : ", ") + ambiguous_[i];
  const std::size_t rest = ambiguous_.size() - listed;
  return text + " or " + (rest == 1 ? ambiguous_.back() : fmt::format("{} others", rest));
}

bool TypeMatcher::is_registered() const {
  return !types_.empty() && std::ranges::all_of(types_, [](const TypeName& type) {
    return type.evidence == Evidence::kRegistered;
  });
}

bool TypeMatcher::is_accepted(const TypeName& type) {
  if (!array_suffix_.empty()) {
    const std::string printed = normal_type_name(type.name);
    const std::string any_length = without_indexes(printed);
    if (!printed.ends_with(array_suffix_) && !any_length.ends_with(array_suffix_)) return false;
    // In an array of arrays the element's own name has a length in it.
    if (type.qualified_name.ends_with(']')) {
      return printed == whole_name_ || any_length == whole_name_;
    }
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

const TypeMatcher::Kinship& TypeMatcher::kinship(TypeId id) {
  if (id >= by_type_.size()) by_type_.resize(std::size_t{id} + 1);
  if (by_type_[id]) return *by_type_[id];
  const TypeName type = names_.type(id);
  Kinship found = {.matches = is_accepted(type)};
  if (!found.matches && array_suffix_.empty() && normal_type_name(type.name) == name_) {
    namesakes_.insert(type.qualified_name);
  }
  if (!found.matches) found.may_derive = may_have_unknown_base(type);
  // An array's length is only what its block has room for, so its first element may be a header,
  // and C uses bytes for any memory. Only an array of pointers is taken at its word.
  const bool is_of_pointers = is_array(type) && type.qualified_name.ends_with('*');
  found.may_have_room = type.evidence == Evidence::kInferred && !is_of_pointers;
  if (!found.matches && type.evidence == Evidence::kInferred && !is_array(type)) {
    for (const TypeName& wanted : types_) {
      if (wanted.evidence != Evidence::kInferred || !names_.may_start_with(wanted, type)) continue;
      const std::uint64_t size = std::max<std::uint64_t>(wanted.size, 1);
      if (found.smallest_whole == 0 || size < found.smallest_whole) found.smallest_whole = size;
    }
  }
  return by_type_[id].emplace(found);
}

bool TypeMatcher::matches_untyped(BlockId block) {
  const std::uint64_t size = heap_.extent(block).size();
  if (!untyped_->size.empty() && size != untyped_->bytes && format_bytes(size) != untyped_->size) {
    return false;
  }
  if (!untyped_->site) return true;
  const SiteId site = names_.site_of(block);
  return site != kNoSite && !names_.site(site).empty() &&
         untyped_->site->matches({names_.site(site).front()});
}

bool TypeMatcher::matches(BlockId block) {
  const TypeId type = names_.type_of(block);
  if (untyped_) return type == kNoType && matches_untyped(block);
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
  if (matches(block)) return Match::kYes;
  if (types_.empty()) return Match::kNo;
  const TypeId type = names_.type_of(block);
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
