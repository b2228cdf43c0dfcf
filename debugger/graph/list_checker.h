// Tells whether a part of a path is a list: one link, over and over.
#pragma once

#include <span>

#include "debugger/heap/heap.h"

namespace inspector {

// Paths to one block may share millions of hops, so it remembers the last list that it found.
class ListChecker {
 public:
  explicit ListChecker(const Heap& heap) : heap_(heap) {}

  // Whether every hop of `run` has a link like `first`, which is a link of its first hop.
  bool is_list(std::span<const BlockId> run, const Reference& first, Progress& progress);

 private:
  const Heap& heap_;
  ListLink known_link_;
  FlatArray<BlockId> known_;  // The last list that was found, from its end back.
};

}  // namespace inspector
