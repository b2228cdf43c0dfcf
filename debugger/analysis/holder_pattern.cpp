#include "debugger/analysis/holder_pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "debugger/analysis/labels.h"
#include "debugger/graph/overlay_heap.h"
#include "debugger/naming/holders.h"

namespace inspector {
namespace {

constexpr BlockId kBlocksPerStep = 16384;

// Without debug info, a slot's name is its symbol's and an offset: "g_table+0x18".
std::string variable_of(const RootName& root) { return root.name.substr(0, root.name.find('+')); }

bool is_local(const RootName& root) { return root.frame.has_value(); }

// In an array of structs, ".next" also means "[3].next".
Match match_field_name(const std::string& field, std::string_view member) {
  const std::size_t end = field.find("].");
  if (member.starts_with('.') && field.starts_with('[') && end != std::string::npos) {
    return match_slot_name(std::string_view(field).substr(end + 1), member);
  }
  return match_slot_name(as_member(field), member);
}

// A slot of an anonymous union is named after all its members: "number|object".
bool is_in_union(const std::string& field, std::string_view member) {
  if (field.find('|') == std::string::npos) return false;
  const std::string_view last = member.substr(member.rfind('.') + 1);
  const std::string members = '|' + field.substr(field.rfind('.') + 1) + '|';
  return members.find(fmt::format("|{}|", last)) != std::string::npos;
}

}  // namespace

HolderPattern::HolderPattern(const Heap& heap, Names& names, std::string written,
                             Progress& progress, Match namesakes)
    : heap_(heap), names_(names), written_(std::move(written)), namesakes_(namesakes) {
  for (FieldSpelling& spelling : read_as_field(written_)) {
    reads_as_field_ = true;
    add_field(std::move(spelling), progress);
  }
  choose_variable(progress);
  doubt_.clear();  // It may be about a block that no root reaches.
}

void HolderPattern::add_field(FieldSpelling spelling, Progress& progress) {
  Field field{.spelling = std::move(spelling)};
  if (!field.spelling.owner.empty()) {
    field.owner.emplace(heap_, names_, field.spelling.owner, progress);
    field.namesakes = field.owner->find_other_meanings(progress);
    if (!field.owner->is_known() && field.namesakes.empty()) return;
    names_a_type_ = true;
    if (!field.namesakes.empty()) choose_owner(field, progress);
  }
  fields_.push_back(std::move(field));
}

void HolderPattern::choose_owner(Field& field, Progress& progress) {
  for (BlockId block = 0, count = heap_.block_count(); block < count; ++block) {
    if (block % kBlocksPerStep == 0) progress.step("finding the field", double(block) / count);
    const auto namesake = field.namesakes.find(names_.type_of(block));
    const bool is_exact = namesake == field.namesakes.end();
    if (is_exact && !field.owner->matches(block)) continue;
    const auto is_named = [&](const Reference& reference) {
      return match_member(field.spelling.member, reference) == Match::kYes;
    };
    if (std::ranges::none_of(heap_.references_from(block), is_named)) continue;
    field.in_use.add(is_exact ? field.owner->meaning() : namesake->second, is_exact);
  }
  if (field.in_use.is_ambiguous()) ambiguity_ = field.in_use.describe(field.spelling.owner);
}

void HolderPattern::choose_variable(Progress& progress) {
  if (written_.find_first_of(".[+") == 0) return;
  bool names_a_local = false;
  const auto add_candidate = [&](const RootName& name, bool is_exact) {
    if (is_local(name)) {
      names_a_local = true;
    } else {
      variables_.add(variable_of(name), is_exact);
    }
  };
  const auto consider = [&](const Root& root, double done) {
    progress.step("finding the variable", done);
    const RootName name = names_.root(root);
    bool is_exact = false;
    const Match found = match_variable(name, is_exact);
    const std::size_t before = slots_in_malloc_.size();
    if (found == Match::kMaybe && root.block >= heap_.first_chunk())
      follow_through_malloc(root, name, progress);
    if (found == Match::kYes || slots_in_malloc_.size() != before) add_candidate(name, is_exact);
  };
  const std::span<const Root> roots = heap_.roots();
  for (const Root& root : roots)
    consider(root, double(&root - roots.data()) / double(roots.size()));
  if (is_way_as_printed()) {
    for (const InnerRoot& inner : as_overlay(heap_)->inner_roots()) consider(inner.root, 1);
  }
  if (variables_.is_ambiguous() && !names_a_local) ambiguity_ = variables_.describe(written_);
}

bool HolderPattern::is_way_as_printed() const {
  return as_overlay(heap_) != nullptr &&
         (written_.starts_with('(') || written_.find("(x") != std::string::npos ||
          written_.find("->...") != std::string::npos);
}

// Spells out the way to each slot, for as long as that is the start of the name. Going by the name
// that a root is printed with would not do: it has only one of the ways to a chunk that is shared.
void HolderPattern::follow_through_malloc(const Root& anchor, const RootName& name,
                                          Progress& progress) {
  const bool has_offsets = written_.find("->+") != std::string::npos;
  std::vector<std::pair<BlockId, std::string>> pending = {{anchor.block, name.member.field}};
  std::unordered_set<BlockId> seen = {anchor.block};
  while (!pending.empty()) {
    const auto [chunk, way] = std::move(pending.back());
    pending.pop_back();
    progress.step("following the name", 1);
    const bool is_typed = names_.type_of(chunk) != kNoType;
    const std::string type = is_typed ? names_.type(names_.type_of(chunk)).name : "";
    for (const Reference& slot : heap_.references_from(chunk)) {
      RootName longer = name;
      longer.member.field = way + as_step(names_.slot(chunk, slot.offset), slot.offset, type);
      bool is_exact = false;
      const Match found =
          is_typed || has_offsets ? match_variable(longer, is_exact) : Match::kMaybe;
      if (found == Match::kMaybe && slot.to >= heap_.first_chunk() && (is_typed || has_offsets)) {
        if (seen.insert(slot.to).second) pending.emplace_back(slot.to, longer.member.field);
      } else if (found != Match::kNo) {
        slots_in_malloc_.insert({{chunk, slot.offset}, {found, name}});
      }
    }
  }
}

// Tries the root's name with all its scopes, and then with fewer and fewer.
Match HolderPattern::match_variable(const RootName& root, bool& is_exact) const {
  if (root.name.empty()) return Match::kNo;
  const std::string slot = root.name + as_member(root.member.field);
  const bool is_qualified_in_full = written_.starts_with("::");
  Match found =
      match_slot_name(slot, std::string_view(written_).substr(is_qualified_in_full ? 2 : 0));
  is_exact = found != Match::kNo;
  if (is_qualified_in_full) return is_local(root) ? Match::kNo : found;
  for (std::size_t scope = root.name.find("::"); found == Match::kNo && scope != std::string::npos;
       scope = root.name.find("::", scope + 2)) {
    found = match_slot_name(std::string_view(slot).substr(scope + 2), written_);
  }
  return found;
}

Match HolderPattern::judge_variable(const RootName& root, Match found) {
  // In C, "session.user" may mean the struct's field although a variable is called "session" too.
  if (found == Match::kMaybe) return names_a_type_ ? Match::kNo : doubt_depth();
  const bool is_namesake =
      found == Match::kYes && !is_local(root) && variables_.chosen() != variable_of(root);
  return is_namesake ? match_namesake(variables_, written_) : found;
}

Match HolderPattern::match_anchor(const RootName& anchor) {
  bool is_exact = false;
  const bool is_followed = match_variable(anchor, is_exact) == Match::kMaybe &&
                           (!slots_in_malloc_.empty() || is_way_as_printed());
  return is_followed ? Match::kNo : match(anchor);
}

Match HolderPattern::match(const RootName& root) {
  bool is_exact = false;
  Match found = judge_variable(root, match_variable(root, is_exact));
  for (const Field& field : fields_) {
    if (!field.owner && match_field_name(root.member.field, field.spelling.member) == Match::kYes) {
      found = Match::kYes;
    }
  }
  has_matched_ |= found == Match::kYes;
  return found;
}

Match HolderPattern::match(const Reference& reference) {
  if (reference.kind == ReferenceKind::kAssociation) return Match::kNo;
  Match found = Match::kNo;
  if (const auto slot = slots_in_malloc_.find({reference.from, reference.offset});
      slot != slots_in_malloc_.end()) {
    found = judge_variable(slot->second.variable, slot->second.match);
  }
  for (Field& field : fields_) found = std::max(found, match_field(field, reference));
  has_matched_ |= found == Match::kYes;
  return found;
}

Match HolderPattern::match_field(Field& field, const Reference& reference) {
  const std::string& member = field.spelling.member;
  if (member.starts_with('[') && names_.type_of(reference.from) == kNoType) {
    return doubt("a block without a type may be such an array", "name a variable or a field");
  }
  const std::string* namesake = nullptr;
  if (field.owner && !field.owner->matches(reference.from)) {
    const auto other = field.namesakes.find(names_.type_of(reference.from));
    if (other == field.namesakes.end()) return Match::kNo;
    namesake = &other->second;
  }
  const Match found = match_member(member, reference);
  if (found == Match::kYes && namesake != nullptr && field.in_use.chosen() != *namesake) {
    return match_namesake(field.in_use, field.spelling.owner);
  }
  return found;
}

Match HolderPattern::match_member(const std::string& member, const Reference& reference) {
  if (reference.kind == ReferenceKind::kAssociation) return Match::kNo;
  if (member.starts_with('+') && member == fmt::format("+{}", reference.offset)) return Match::kYes;
  const SlotLabel slot{.offset = reference.offset,
                       .name = names_.slot(reference.from, reference.offset)};
  if (member.starts_with('+')) return member == slot.merged_title() ? Match::kYes : Match::kNo;
  const Match found = match_field_name(slot.name.field, member);
  if (found == Match::kMaybe && reference.to >= heap_.first_chunk()) {
    // All the elements of a container in malloc memory are what its field holds.
    for (const std::string_view all : {"[]", "[...]"}) {
      if (member.ends_with(all))
        return match_member(member.substr(0, member.size() - all.size()), reference);
    }
  }
  if (found == Match::kMaybe) return doubt_depth();
  if (found == Match::kNo && is_in_union(slot.name.field, member)) {
    return doubt(fmt::format("'{}' is one member of a union", written_),
                 fmt::format("name the whole union, {}", slot.name.field));
  }
  return found;
}

Match HolderPattern::doubt_depth() {
  return doubt(fmt::format("'{}' goes on through a pointer", written_),
               "name the last field by its own type, as Type.field");
}

Match HolderPattern::match_namesake(const Candidates& candidates, const std::string& name) {
  if (namesakes_ != Match::kYes) {
    return doubt(candidates.describe(name), "write the name in full, starting with ::");
  }
  if (!ambiguity_) ambiguity_ = candidates.describe(name);
  return Match::kYes;
}

Match HolderPattern::doubt(std::string why, std::string cure) {
  if (doubt_.empty()) {
    doubt_ = std::move(why);
    cure_ = std::move(cure);
  }
  return Match::kMaybe;
}

}  // namespace inspector
