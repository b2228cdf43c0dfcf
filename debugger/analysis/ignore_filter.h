// Turns the words of --ignore, and of an audit's rules, into a filter for the graph.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "debugger/graph/graph.h"
#include "debugger/naming/names.h"

namespace inspector {

// "editor::Edit" is also called "Edit", but "::Edit" is only the name outside every namespace.
bool is_called(std::string_view qualified, std::string_view wanted);

// A word is one of:
//   stacks          stacks and registers
//   registers, globals, thread-storage, retained     every root of that kind
//   doubtful        roots and references that the program may not mean
//   g_cache         a global or local variable, or a part of one: g_cache.buckets
//   Edit.previous   a field of a type (also Edit::previous), or of any type: .previous
class IgnoreFilter {
 public:
  IgnoreFilter(Names& names, std::span<const std::string> words);

  // For Graph::without(). It may outlive this object, but not `names`.
  Filter filter() const;
  // The variables and fields that have matched nothing so far: a misspelling, or an empty slot.
  std::vector<std::string> unmatched() const;
  // Whether it goes by names, and not only by the kinds of roots.
  bool needs_names() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace inspector
