#include "debugger/analysis/selector.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <iterator>

#include "debugger/analysis/field_condition.h"
#include "debugger/analysis/holder_pattern.h"
#include "debugger/analysis/type_matcher.h"
#include "debugger/graph/overlay_heap.h"
#include "debugger/graph/spread.h"

namespace inspector {
namespace {

constexpr std::size_t kBlocksPerStep = 16384;
constexpr const char* kTypeCure = "register the type, build with -g, or set allow_untyped = true";

// Whether a slot's name, such as "tabs[2].editor.undo", passes through a field.
bool has_component(std::string_view name, std::string_view field) {
  for (std::size_t at = name.find(field); at != std::string_view::npos;
       at = name.find(field, at + 1)) {
    const std::size_t end = at + field.size();
    if ((at == 0 || name[at - 1] == '.' || name[at - 1] == '>') &&
        (end == name.size() || name.find_first_of(".[-+", end) == end)) {
      return true;
    }
  }
  return false;
}

void describe_type(const TypeMatcher& type, Chosen& chosen) {
  chosen.site_in_type = type.site();
  // Only a block that comes from a site proves that the program has it.
  chosen.knows_type = chosen.site_in_type.empty() ? type.is_known() : !chosen.blocks.empty();
  chosen.ambiguous_type = type.ambiguity();
  if (type.is_abbreviated()) chosen.abbreviated_type = type.meaning();
  std::ranges::copy(type.namesake_warnings(), std::back_inserter(chosen.warnings));
}

}  // namespace

// All that a global or a field leads to, whatever else holds it too.
class Selector::Through {
 public:
  Through(Selector& owner, View& view, const std::string& holder, bool allow_untyped)
      : view_(view),
        count_(view.graph().block_count()),
        sure_(count_),
        seen_(count_),
        from_(count_) {
    const Graph& graph = view.graph();
    const IgnoreFilter slots(graph.heap(), owner.names_, {&holder, 1}, owner.progress_);
    const Filter filter = slots.filter();
    for (const Root& root : graph.roots()) {
      if (filter.ignores_root && filter.ignores_root(root) && enter(root.block, kNoBlock)) {
        roots_[root.block] = &root;
      }
    }
    if (filter.ignores_reference) enter_references(filter, owner.progress_);
    entries_ = queue_.size();
    spread(graph.forward(), queue_, 0, seen_, owner.progress_,
           [&](BlockId from, BlockId to) { from_[to] = from; });
    for (const BlockId block : queue_) sure_.insert(block);
    saw_holder_ = slots.unmatched().empty();

    if (slots.patterns().empty()) return;
    const std::size_t first_unsure = queue_.size();
    enter_from_unknown_owners(owner);
    if (slots.patterns().front().reads_as_field()) {
      if (!allow_untyped) enter_from_hidden_owners(owner, holder);
      enter_from_embedded_owners(owner, holder);
    }
    enter_from_other_meanings(slots, owner.progress_);
    spread(graph.forward(), queue_, first_unsure, seen_, owner.progress_);
  }

  bool saw_holder() const { return saw_holder_; }
  // Why match() may say kMaybe, and what to change.
  void explain(Chosen& chosen) const {
    chosen.why_unsure = why_unsure_;
    chosen.cure = cure_;
  }
  Match match(BlockId block) const {
    return sure_.contains(block) ? Match::kYes : seen_.contains(block) ? Match::kMaybe : Match::kNo;
  }

  Path path(BlockId block) const {
    BlockSet entries(count_);
    for (std::size_t i = 0; i < entries_; ++i) entries.insert(queue_[i]);
    std::vector<BlockId> tail = {block};
    while (!entries.contains(tail.back())) tail.push_back(from_[tail.back()]);
    const BlockId holder = from_[tail.back()];
    Path path =
        holder == kNoBlock ? Path{*roots_.at(tail.back()), {}} : view_.holders().path(holder);
    path.blocks.insert(path.blocks.end(), tail.rbegin(), tail.rend());
    path.is_in_overlay = as_overlay(view_.heap()) != nullptr;
    return path;
  }

 private:
  bool enter(BlockId block, BlockId from) {
    if (!seen_.insert(block)) return false;
    queue_.push_back(block);
    from_[block] = from;
    return true;
  }

  void enter_references(const Filter& filter, Progress& progress) {
    const std::span<const BlockId> order = view_.reachability().order();
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (i % 4096 == 0) progress.step("finding fields", double(i) / double(order.size()));
      for (const Reference& reference : view_.graph().references_from(order[i])) {
        if (filter.ignores_reference(reference)) enter(reference.to, reference.from);
      }
    }
  }

  void enter_from_other_meanings(const IgnoreFilter& slots, Progress& progress) {
    const HolderPattern& pattern = slots.patterns().front();
    if (pattern.doubt().empty()) return;
    const Filter unsure = slots.unsure_filter();
    const std::size_t before = queue_.size();
    for (const Root& root : view_.graph().roots()) {
      if (unsure.ignores_root(root)) enter(root.block, kNoBlock);
    }
    if (unsure.ignores_reference) enter_references(unsure, progress);
    if (queue_.size() == before) return;
    why_unsure_ = pattern.doubt();
    cure_ = pattern.cure();
  }

  // If malloc memory was not read in full, any root in the rest of it may belong to the holder.
  void enter_from_unknown_owners(Selector& owner) {
    const OverlayHeap* overlay = as_overlay(view_.heap());
    if (overlay == nullptr || owner.session_.malloc_memory()->shortfall.empty()) return;
    const std::size_t before = queue_.size();
    for (const Root& root : view_.graph().roots()) {
      if (root.block >= overlay->first_chunk() || !owner.names_.may_have_owner(root)) continue;
      if (overlay->inner_root(root) == nullptr) enter(root.block, kNoBlock);
    }
    if (queue_.size() == before) return;
    why_unsure_ = "the owner of a root is not known: " + owner.session_.malloc_memory()->shortfall;
    cure_ = "run the program on glibc's malloc";
  }

  // A block whose type is not known may be of the class that has the field.
  void enter_from_hidden_owners(Selector& owner, const std::string& holder) {
    TypeMatcher owners(view_.graph().heap(), owner.names_,
                       owner.lexicon_.owners(owner.names_, holder));
    const std::size_t before = queue_.size();
    const std::span<const BlockId> order = view_.reachability().order();
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (i % kBlocksPerStep == 0) owner.progress_.step("finding fields", 1);
      if (owners.match(order[i]) != Match::kMaybe) continue;
      for (const BlockId target : view_.graph().forward().of(order[i])) enter(target, order[i]);
    }
    if (queue_.size() == before) return;
    why_unsure_ = owners.doubt();
    cure_ = kTypeCure;
  }

  // An object of that class may also be a variable, or a member of another class. A slot's name
  // then has the field in it, but does not say whose field that is.
  void enter_from_embedded_owners(Selector& owner, const std::string& holder) {
    if (owner.lexicon_.owners(owner.names_, holder).empty()) return;
    const std::string field(read_as_field(holder).back().first_field());
    if (field.empty()) return;
    const std::size_t before = queue_.size();
    for (const Root& root : view_.graph().roots()) {
      owner.progress_.step("finding fields", 1);
      if (has_component(owner.names_.root(root).member.field, field)) enter(root.block, kNoBlock);
    }
    const auto is_nested = [&](const Reference& reference) {
      if (reference.kind == ReferenceKind::kAssociation) return false;
      const std::string name = owner.names_.slot(reference.from, reference.offset).field;
      const std::size_t first_end = name.find('.', name.starts_with('[') ? name.find(']') + 2 : 0);
      return first_end != std::string::npos && has_component(name.substr(first_end), field);
    };
    enter_references({.ignores_reference = is_nested}, owner.progress_);
    if (queue_.size() == before) return;
    why_unsure_ = fmt::format(
        "a variable or a nested member has a field '{}' that may be the one meant", field);
    cure_ = "name that variable or the outer field";
  }

  View& view_;
  BlockId count_;
  BlockSet sure_;
  BlockSet seen_;
  FlatArray<BlockId> from_;
  FlatArray<BlockId> queue_;
  // The first blocks of the queue are those that the slots hold directly.
  std::size_t entries_ = 0;
  std::map<BlockId, const Root*> roots_;
  bool saw_holder_ = false;
  std::string why_unsure_;
  std::string cure_;
};

// The conditions that a block meets or fails by itself.
class Selector::Matcher {
 public:
  Matcher(Selector& owner, const Selection& selection, bool allow_untyped)
      : heap_(owner.heap_),
        names_(owner.names_),
        selection_(selection),
        site_(selection.site),
        allow_untyped_(allow_untyped) {
    if (!selection.type.empty()) type_.emplace(heap_, names_, selection.type, owner.progress_);
    type_has_site_ = type_ && !type_->site().empty();
    for (const std::string& condition : selection.where) conditions_.emplace_back(condition);
  }

  Match match(BlockId id) {
    Match found = std::min(match_type(id), match_site(id));
    if (found == Match::kYes) found = match_fields(id);
    if (found == Match::kNo || (!selection_.retained && !selection_.tracked)) return found;
    const Block block = heap_.block(id);
    const bool fails =
        (selection_.retained && block.retain_count == 0) || (selection_.tracked && !block.tracked);
    return fails ? Match::kNo : found;
  }

  const std::optional<TypeMatcher>& type() const { return type_; }
  bool saw_site() const { return std::ranges::count(by_site_, true) != 0; }

  // A misspelt field would pass every limit.
  void refuse_unknown_fields() const {
    for (const FieldCondition& condition : conditions_) {
      if (const auto why = condition.why_never_found()) {
        throw Error(fmt::format("in 'where' for type '{}': {}", selection_.type, *why));
      }
    }
  }

  // Says why match() is not sure of a block; false if it is.
  bool explain(BlockId block, Chosen& chosen) {
    if (match_site(block) == Match::kMaybe ||
        (type_has_site_ && match_type(block) == Match::kMaybe)) {
      chosen.why_unsure = kSitesNotRecorded;
      chosen.cure = "start the program with AUTO_ALLOC_LOG=1";
    } else if (match_type(block) == Match::kMaybe) {
      chosen.why_unsure = type_->doubt();
      chosen.cure = kTypeCure;
    } else if (match_fields(block) == Match::kMaybe) {
      chosen.why_unsure = field_doubt_;
      chosen.cure = "audit a process or a core of a program that was built with -g";
    } else {
      return false;
    }
    return true;
  }

 private:
  Match match_type(BlockId block) {
    if (!type_) return Match::kYes;
    if (!allow_untyped_ || type_has_site_) return type_->match(block);
    return type_->matches(block) ? Match::kYes : Match::kNo;
  }

  Match match_fields(BlockId block) {
    if (!conditions_.empty() && names_.contents() == nullptr) {
      field_doubt_ = "a snapshot does not hold the contents of blocks";
      return Match::kMaybe;
    }
    Match found = Match::kYes;
    for (FieldCondition& condition : conditions_) {
      const Match match = condition.match(names_, block);
      if (match == Match::kMaybe) field_doubt_ = condition.doubt();
      found = std::min(found, match);
    }
    return found;
  }

  Match match_site(BlockId block) {
    if (selection_.site.empty()) return Match::kYes;
    const SiteId site = names_.site_of(block);
    if (site == kNoSite) return Match::kMaybe;
    if (site >= by_site_.size()) by_site_.resize(site + 1);
    if (!by_site_[site]) by_site_[site] = site_.matches(names_.site(site));
    return *by_site_[site] ? Match::kYes : Match::kNo;
  }

  const Heap& heap_;
  Names& names_;
  const Selection& selection_;
  SitePattern site_;
  bool allow_untyped_;
  std::optional<TypeMatcher> type_;
  bool type_has_site_ = false;
  std::vector<FieldCondition> conditions_;
  std::string field_doubt_;
  std::vector<std::optional<bool>> by_site_;
};

View& Selector::view(const std::vector<std::string>& ignore) {
  if (ignore.empty()) return session_.view();
  return views_.try_emplace(ignore, session_, ignore).first->second;
}

Chosen Selector::choose(const Selection& selection, const std::vector<std::string>& ignored,
                        bool allow_untyped, const std::vector<const Allowance*>& allowances) {
  struct Excuse {
    const Allowance& allowance;
    Matcher matcher;
    View* without_holder;  // What is still reachable here has another holder.
  };
  std::deque<Excuse> excuses;
  for (const Allowance* allowance : allowances) {
    std::vector<std::string> ignore = ignored;
    ignore.push_back(allowance->selection.held_through);
    excuses.push_back({*allowance, Matcher(*this, allowance->selection, true),
                       ignore.back().empty() ? nullptr : &view(ignore)});
    const std::optional<TypeMatcher>& type = excuses.back().matcher.type();
    // Going by which candidate has blocks would excuse the leak of a namesake.
    if (const auto ambiguity = type ? type->ambiguity_in_program() : std::nullopt) {
      throw Error(fmt::format("cannot tell what line {} allows: {}", allowance->line, *ambiguity));
    }
  }

  Chosen chosen;
  chosen.view = &view(ignored);
  const auto is_allowed = [&](BlockId block) {
    for (Excuse& excuse : excuses) {
      if (excuse.matcher.match(block) != Match::kYes) continue;
      if (excuse.without_holder && excuse.without_holder->reachability().reachable(block)) continue;
      std::uint64_t& used = chosen.allowed[&excuse.allowance];
      if (used == excuse.allowance.max_count) continue;
      ++used;
      return true;
    }
    return false;
  };

  // Where memory is missing, a block may have lost the type or site that it is allowed by.
  const bool is_incomplete = !heap_.blind_spots().empty();
  const auto may_be_allowed = [&](BlockId block) {
    return is_incomplete && std::ranges::any_of(excuses, [&](const Excuse& excuse) {
             const Selection& allowed = excuse.allowance.selection;
             return (!allowed.type.empty() && names_.type_of(block) == kNoType) ||
                    (!allowed.site.empty() && names_.site_of(block) == kNoSite);
           });
  };

  Matcher matcher(*this, selection, allow_untyped);
  std::optional<Through> through;
  if (!selection.held_through.empty()) {
    through.emplace(*this, chosen.view->for_holders(), selection.held_through, allow_untyped);
    chosen.saw_holder = through->saw_holder();
  }
  // Inferring every block's type is slow, so we want it to run beside the search. It starts at the
  // first question about a block with no recorded type, so we ask about a sample of the heap.
  const Reachability& live = chosen.view->reachability([&] {
    if (selection.type.empty()) return;
    for (BlockId block = 0; block < heap_.block_count(); block += kBlocksPerStep) {
      names_.type_of(block);
    }
  });
  // Blocks are far quicker to read in the order of their addresses than in that of the search.
  BlockSet may_match(heap_.block_count());
  BlockSet matches(heap_.block_count());
  for (BlockId block = 0, count = heap_.block_count(); block < count; ++block) {
    if (block % kBlocksPerStep == 0) progress_.step("checking rules", double(block) / count);
    if (!live.reachable(block)) continue;
    const Match match =
        std::min(matcher.match(block), through ? through->match(block) : Match::kYes);
    if (match == Match::kNo || (zone_ && heap_.block(block).zone != *zone_)) continue;
    may_match.insert(block);
    if (match == Match::kYes) matches.insert(block);
  }
  const std::span<const BlockId> order = live.order();
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (i % kBlocksPerStep == 0) progress_.step("counting", double(i) / double(order.size()));
    const BlockId block = order[i];
    if (!may_match.contains(block) || is_allowed(block)) continue;
    const Match match = matches.contains(block) ? Match::kYes : Match::kMaybe;
    const bool is_sure = match == Match::kYes && !may_be_allowed(block);
    (is_sure ? chosen.blocks : chosen.unsure_blocks).push_back(block);
    (is_sure ? chosen.amount : chosen.unsure) += {1, heap_.extent(block).size()};
    if (match == Match::kMaybe && chosen.why_unsure.empty() && !matcher.explain(block, chosen)) {
      through->explain(chosen);
    }
  }
  matcher.refuse_unknown_fields();
  const std::optional<TypeMatcher>& type = matcher.type();
  chosen.warnings = chosen.view->ambiguities();
  for (const Excuse& excuse : excuses) {
    if (excuse.without_holder == nullptr) continue;
    std::ranges::copy(excuse.without_holder->ambiguities(), std::back_inserter(chosen.warnings));
  }
  if (type) describe_type(*type, chosen);

  // Asked last, since any of the reads above may have failed.
  chosen.blind_spots = heap_.blind_spots();
  const std::vector<std::string> lost_names = names_.blind_spots();
  const bool chooses_by_name =
      (type && !type->is_registered()) || !selection.site.empty() || through;
  chosen.may_count_too_many =
      !lost_names.empty() && (!excuses.empty() || chosen.view->ignores_by_name());
  if (chosen.blind_spots.empty() && chooses_by_name) chosen.blind_spots = lost_names;
  chosen.saw_site = matcher.saw_site();
  if (through && !chosen.blocks.empty()) chosen.path_through = through->path(chosen.blocks[0]);
  return chosen;
}

Retained retained_by(const Chosen& chosen, bool with_unsure) {
  constexpr GroupId kChosen[] = {1};
  FlatArray<GroupId> group_of(chosen.view->heap().block_count());
  for (const BlockId block : chosen.blocks) group_of[block] = kChosen[0];
  if (with_unsure) {
    for (const BlockId block : chosen.unsure_blocks) group_of[block] = kChosen[0];
  }
  return chosen.view->retained(group_of, kChosen)[0];
}

}  // namespace inspector
