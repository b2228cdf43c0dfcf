// Labels for a few blocks without inferring types for all. On a large heap that inference takes
// seconds, so the first blocks asked about are named along a path from a root instead.
#pragma once

#include "debugger/analysis/labels.h"
#include "debugger/analysis/session.h"

namespace inspector {

class Namer {
 public:
  explicit Namer(Session& session) : session_(session) {}

  BlockLabel block(BlockId id);
  SlotLabel slot(const Reference& reference);

 private:
  // The names of `id` and of `onward`, one of its slots, if a path is the cheaper way to them.
  std::optional<NamedHop> along_path(BlockId id, const Reference* onward);

  Session& session_;
  std::size_t paths_taken_ = 0;
};

}  // namespace inspector
