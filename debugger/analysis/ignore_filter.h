// Turns the words of --ignore, and of an audit's rules, into a filter for the graph.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "debugger/analysis/name_patterns.h"
#include "debugger/graph/graph.h"
#include "debugger/naming/names.h"

namespace inspector {

class HolderPattern;

// A word is one of:
//   stacks          stacks and registers
//   registers, globals, thread-storage, retained     every root of that kind
//   doubtful        roots and references that the program may not mean
//   a variable or a field, as HolderPattern takes them
//
// Over malloc memory, only variables and fields cut off what a chunk holds. A root that is in a
// chunk is a registered one, whatever kind of word leads to that chunk.
class IgnoreFilter {
 public:
  IgnoreFilter(const Heap& heap, Names& names, std::span<const std::string> words,
               Progress& progress, Match namesakes = Match::kMaybe);

  // For Graph::without(). It may outlive this object, but not the heap or `names`.
  Filter filter() const;
  // The same for the words that name no variable or field.
  Filter filter_without_patterns() const;
  // The slots that the words may have been meant to name as well, such as those of namesakes.
  Filter unsure_filter() const;
  // One for each word that is a variable or a field.
  const std::vector<HolderPattern>& patterns() const;
  // A warning for each word that stood for several variables or fields.
  std::vector<std::string> ambiguities() const;
  // The variables and fields that have matched nothing so far: a misspelling, or an empty slot.
  std::vector<std::string> unmatched() const;
  // Whether it goes by names, and not only by the kinds of roots.
  bool needs_names() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace inspector
