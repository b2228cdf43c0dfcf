// For a reader whose collector records what the program's root callback and mark procedures gave to
// the last collection. That record is older than the rest of the heap, so it is no part of the
// reader's own roots and references. It is laid over them for the code that no runtime explains.
#pragma once

#include <map>
#include <vector>

#include "debugger/heap/heap.h"

namespace inspector {

struct Pushes {
  std::vector<Root> roots;
  // For these blocks, all of their references, in place of those that the reader gives.
  std::map<BlockId, std::vector<Reference>> references;
};

class PushRecorder {
 public:
  // `code` is one of Heap::marking_code().
  virtual Pushes pushes_of(const MarkingCode& code) const = 0;

 protected:
  ~PushRecorder() = default;
};

}  // namespace inspector
