// Names a slot outside the heap, whether or not it is a root, and tells what type it points to. A
// slot in a variable is named by that variable. A slot in malloc memory is named by the pointers
// that lead to it from the nearest variable or block: "g_registry->handlers[3]", "(Timer).on_tick".
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "debugger/naming/malloc_memory.h"

namespace inspector {

// What the program would write after a pointer to a chunk to reach one of its slots: "->next",
// "[3]". It is empty for a container's inner link. `type` is the chunk's, or empty.
std::string as_step(const SlotName& slot, std::uint64_t offset, std::string_view type);

class Holders {
 public:
  Holders(const Heap& heap, Shapes& shapes, Variables& variables, MallocMemory& malloc)
      : heap_(heap), shapes_(shapes), variables_(variables), malloc_(malloc) {}

  struct RootLink {
    Link link;
    bool is_local = false;
  };
  RootLink link(const Root& root);

  // `shape_of` is asked only if the slot is in no variable.
  std::optional<RootName> name(const Root& root, const ShapeOf& shape_of);

 private:
  // The pointers that lead to a chunk. A step that repeats is kept once, with a count.
  struct Way {
    RootName origin;
    std::vector<std::pair<std::string, std::uint64_t>> steps;

    void add(const std::string& step);
    std::string text() const;
  };

  std::optional<RootName> name_variable(const Root& root);
  RootName name_in(ShapeId shape, Address start, std::uint64_t offset, std::string_view untyped);
  Way way_to(ChunkId chunk, const MallocWalk& walk, const ShapeOf& shape_of);
  std::string step_through(ChunkId chunk, std::uint64_t offset, const MallocWalk& walk);

  const Heap& heap_;
  Shapes& shapes_;
  Variables& variables_;
  MallocMemory& malloc_;
  // For some of the chunks on long ways, so that naming every slot of a list is not quadratic.
  std::unordered_map<ChunkId, Way> known_ways_;
};

}  // namespace inspector
