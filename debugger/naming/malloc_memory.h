// What is known of the program's malloc memory at one stop. Each part is read when first needed.
#pragma once

#include <memory>

#include "debugger/naming/malloc_walk.h"

namespace inspector {

class MallocMemory {
 public:
  explicit MallocMemory(const MallocWalk::Sources& sources) : sources_(sources) {}

  const Chunks& chunks();
  // The quick walk, from which blocks get types.
  const MallocWalk& from_variables();
  // The walk behind the overlay. It asks for the type of each block that points into a chunk.
  const MallocWalk& from_everything(const ShapeOf& shape_of_block);

  // Its chunks are there after either walk, and the rest after the second.
  const Overlay& overlay() const { return overlay_; }
  // Whether a root's slot is in no variable, and so may be in a block or a chunk.
  bool may_have_owner(const Root& root);
  // Whether any word of a block points where malloc memory may be. It does not read that memory.
  bool blocks_may_own_chunks();
  // See Names::members_in_malloc().
  std::vector<Reference> find_members(const MallocWalk& walk);

 private:
  MallocWalk::Sources sources_;
  std::optional<MallocHeap> malloc_;
  std::optional<bool> blocks_may_own_chunks_;
  Overlay overlay_;
  // A walk is stored only once it is complete, since the user may interrupt it.
  std::unique_ptr<MallocWalk> from_variables_;
  std::unique_ptr<MallocWalk> from_everything_;
};

}  // namespace inspector
