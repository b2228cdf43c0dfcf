// Names a slot outside the heap, whether or not it is a root, and tells what type it points to. A
// slot in a variable is named by that variable. A slot in malloc memory is named by the pointers
// that lead to it: "g_registry->handlers[3]".
#pragma once

#include <functional>
#include <optional>

#include "debugger/naming/outside_memory.h"

namespace inspector {

class Holders {
 public:
  Holders(const Heap& heap, Shapes& shapes, Variables& variables, OutsideMemory& outside)
      : heap_(heap), shapes_(shapes), variables_(variables), outside_(outside) {}

  struct RootLink {
    Link link;
    bool is_local = false;
  };
  RootLink link(const Root& root);

  // `shape_of` is asked only if the slot is in a block, or is reached from one.
  using ShapeOf = std::function<ShapeId(BlockId)>;
  std::optional<RootName> name(const Root& root, OutsideMemory::Reach reach,
                               const ShapeOf& shape_of);

 private:
  std::optional<RootName> name_variable(const Root& root);
  std::optional<RootName> name_in_block(Address slot, const ShapeOf& shape_of);
  std::string step_through(const OutsideMemory::Object& object, Address slot);

  const Heap& heap_;
  Shapes& shapes_;
  Variables& variables_;
  OutsideMemory& outside_;
};

}  // namespace inspector
