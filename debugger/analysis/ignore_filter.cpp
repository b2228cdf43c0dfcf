#include "debugger/analysis/ignore_filter.h"

#include <algorithm>

#include "debugger/analysis/holder_pattern.h"
#include "debugger/graph/overlay_heap.h"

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
  const OverlayHeap* overlay = nullptr;
  BlockId first_chunk = 0;
  unsigned kinds = 0;
  bool doubtful = false;
  std::vector<HolderPattern> patterns;

  // Every pattern is asked, because each notes for itself whether it has matched.
  template <typename MatchOne>
  Match match_each(MatchOne match_one) {
    Match found = Match::kNo;
    for (HolderPattern& pattern : patterns) found = std::max(found, match_one(pattern));
    return found;
  }

  // An inner root goes by its field. The name that it has as a root tells of only one of its
  // holders, so that is used only where the overlay cannot tell.
  Match match(const InnerRoot& inner) {
    return match_each([&](HolderPattern& pattern) {
      const bool goes_by_name = !inner.is_owned || pattern.is_way_as_printed();
      return std::max(pattern.match(overlay->as_reference(inner)),
                      goes_by_name ? pattern.match(names.root(inner.root)) : Match::kNo);
    });
  }

  Match match(const Root& root) {
    if (patterns.empty()) return Match::kNo;
    if (const InnerRoot* inner = overlay != nullptr ? overlay->inner_root(root) : nullptr) {
      return match(*inner);
    }
    const RootName name = names.root(root);
    return match_each([&](HolderPattern& pattern) {
      return root.block >= first_chunk ? pattern.match_anchor(name) : pattern.match(name);
    });
  }

  Match match(const Reference& reference) {
    if (patterns.empty()) return Match::kNo;
    if (const InnerRoot* inner = overlay != nullptr ? overlay->inner_root(reference) : nullptr) {
      return match(*inner);
    }
    return match_each([&](HolderPattern& pattern) { return pattern.match(reference); });
  }

  bool has_kind_or_doubt(const Root& root) {
    if (root.block >= first_chunk) return false;
    if ((kinds & bit(root.kind)) != 0) return true;
    if (!doubtful) return false;
    const RootName name = names.root(root);
    return !(name.doubt.empty() && name.member.doubt.empty());
  }

  bool has_kind_or_doubt(const Reference& reference) {
    if (const InnerRoot* inner = overlay != nullptr ? overlay->inner_root(reference) : nullptr) {
      return has_kind_or_doubt(inner->root);
    }
    return doubtful && reference.kind != ReferenceKind::kAssociation &&
           reference.to < first_chunk &&
           !names.slot(reference.from, reference.offset).doubt.empty();
  }

  bool names_fields() const {
    return std::ranges::any_of(patterns, &HolderPattern::may_match_references);
  }
};

IgnoreFilter::IgnoreFilter(const Heap& heap, Names& names, std::span<const std::string> words,
                           Progress& progress, Match namesakes)
    : state_(std::make_shared<State>(State{names, as_overlay(heap), heap.first_chunk()})) {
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

Filter IgnoreFilter::filter_without_patterns() const {
  const auto ignores = [state = state_](const auto& slot) {
    return state->has_kind_or_doubt(slot);
  };
  Filter filter;
  if (state_->kinds != 0 || state_->doubtful) filter.ignores_root = ignores;
  const bool has_inner_roots =
      state_->overlay != nullptr && (state_->kinds & bit(RootKind::kGlobal)) != 0;
  if (state_->doubtful || has_inner_roots) filter.ignores_reference = ignores;
  return filter;
}

Filter IgnoreFilter::filter() const {
  const auto ignores = [state = state_](const auto& slot) {
    return state->match(slot) == Match::kYes || state->has_kind_or_doubt(slot);
  };
  Filter filter = filter_without_patterns();
  if (!state_->patterns.empty()) filter.ignores_root = ignores;
  if (state_->names_fields()) filter.ignores_reference = ignores;
  return filter;
}

Filter IgnoreFilter::unsure_filter() const {
  Filter filter;
  if (state_->patterns.empty()) return filter;
  filter.ignores_root = [state = state_](const Root& root) {
    return state->match(root) == Match::kMaybe;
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
