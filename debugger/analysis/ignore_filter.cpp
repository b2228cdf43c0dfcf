#include "debugger/analysis/ignore_filter.h"

#include <algorithm>

#include "debugger/analysis/holder_pattern.h"

namespace inspector {
namespace {

unsigned bit(RootKind kind) { return 1U << static_cast<unsigned>(kind); }

unsigned kinds_called(const std::string& word) {
  if (word == "stacks") return bit(RootKind::kStack) | bit(RootKind::kRegister);
  if (word == "registers") return bit(RootKind::kRegister);
  if (word == "globals") return bit(RootKind::kGlobal);
  if (word == "thread-storage" || word == "thread_storage") return bit(RootKind::kThreadStorage);
  return word == "retained" ? bit(RootKind::kRetained) : 0;
}

}  // namespace

struct IgnoreFilter::State {
  Names& names;
  unsigned kinds = 0;
  bool doubtful = false;
  std::vector<HolderPattern> patterns;

  // Every pattern is asked, because each notes for itself whether it has matched.
  template <typename Slot>
  Match match(const Slot& slot) {
    Match found = Match::kNo;
    for (HolderPattern& pattern : patterns) found = std::max(found, pattern.match(slot));
    return found;
  }

  bool ignores(const Root& root) {
    const bool is_of_kind = (kinds & bit(root.kind)) != 0;
    if (patterns.empty() && (is_of_kind || !doubtful)) return is_of_kind;
    const RootName name = names.root(root);
    return match(name) == Match::kYes || is_of_kind ||
           (doubtful && !(name.doubt.empty() && name.member.doubt.empty()));
  }

  bool ignores(const Reference& reference) {
    if (reference.kind == ReferenceKind::kAssociation) return false;
    return match(reference) == Match::kYes ||
           (doubtful && !names.slot(reference.from, reference.offset).doubt.empty());
  }

  bool names_fields() const {
    return std::ranges::any_of(patterns, &HolderPattern::may_match_references);
  }
};

IgnoreFilter::IgnoreFilter(const Heap& heap, Names& names, std::span<const std::string> words,
                           Progress& progress, Match namesakes)
    : state_(std::make_shared<State>(State{names})) {
  for (const std::string& word : words) {
    if (word == "doubtful") {
      state_->doubtful = true;
    } else if (const unsigned kinds = kinds_called(word); kinds != 0) {
      state_->kinds |= kinds;
    } else {
      state_->patterns.emplace_back(heap, names, word, progress, namesakes);
    }
  }
}

Filter IgnoreFilter::filter() const {
  const auto& patterns = state_->patterns;
  Filter filter;
  if (state_->kinds != 0 || state_->doubtful || !patterns.empty()) {
    filter.ignores_root = [state = state_](const Root& root) { return state->ignores(root); };
  }
  if (state_->doubtful || state_->names_fields()) {
    filter.ignores_reference = [state = state_](const Reference& reference) {
      return state->ignores(reference);
    };
  }
  return filter;
}

Filter IgnoreFilter::unsure_filter() const {
  Filter filter;
  if (state_->patterns.empty()) return filter;
  filter.ignores_root = [state = state_](const Root& root) {
    return state->match(state->names.root(root)) == Match::kMaybe;
  };
  if (!state_->names_fields()) return filter;
  filter.ignores_reference = [state = state_](const Reference& reference) {
    return state->match(reference) == Match::kMaybe;
  };
  return filter;
}

const std::vector<HolderPattern>& IgnoreFilter::patterns() const { return state_->patterns; }

std::vector<std::string> IgnoreFilter::ambiguities() const {
  std::vector<std::string> warnings;
  for (const HolderPattern& pattern : state_->patterns) {
    if (pattern.ambiguity()) warnings.push_back(*pattern.ambiguity() + ": each of them is ignored");
  }
  return warnings;
}

bool IgnoreFilter::needs_names() const { return state_->doubtful || !state_->patterns.empty(); }

std::vector<std::string> IgnoreFilter::unmatched() const {
  std::vector<std::string> words;
  for (const HolderPattern& pattern : state_->patterns) {
    if (!pattern.has_matched()) words.push_back(pattern.written());
  }
  return words;
}

}  // namespace inspector
