// Gives names and types to memory that is neither a block nor a variable, mostly malloc's, by
// following typed pointers to it. The walk is bounded, and made only when such a slot is asked
// about.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "debugger/naming/shapes.h"
#include "debugger/naming/variables.h"

namespace inspector {

class OutsideMemory {
 public:
  struct Object {
    AddressRange range;
    ShapeId shape = kNoShape;  // None if only an untyped pointer leads to it.
    Root holder;               // The slot or register through which it was found.
    bool is_from_variables = false;
  };
  // Only some questions walk on from blocks and through untyped pointers. The others must not see
  // what such a walk found, or their answers would depend on what was asked before.
  enum class Reach : std::uint8_t { kFromVariables, kAny };

  OutsideMemory(const Target& target, const Symbols& symbols, const Heap& heap, Shapes& shapes,
                Variables& variables, Progress& progress);

  void walk_from_variables();
  void walk_from_block(AddressRange block, ShapeId shape);
  // Follows the words of unknown type that the other walks met, such as void pointers and a
  // std::function's storage, where they point to the start of a malloc chunk. Such a chunk gets no
  // type, so call this after the walks that could give it one.
  void walk_untyped();
  bool is_exhausted() const { return words_left_ == 0; }

  const Object* find(Address slot, Reach reach = Reach::kAny) const;
  // The pointers into the heap that walk_from_variables() met.
  const std::vector<TypedPointer>& heap_pointers() const { return heap_pointers_; }

 private:
  void scan(Root place, std::uint64_t size, ShapeId shape, std::uint64_t offset);
  void follow(Link link, const Root& holder);
  void note_untyped(const Root& holder);
  void finish_walk();
  std::optional<std::uint64_t> malloc_size(Address address);

  const Target& target_;
  const Symbols& symbols_;
  const Heap& heap_;
  Shapes& shapes_;
  Variables& variables_;
  Progress& progress_;
  MemoryCache memory_;
  bool walked_from_variables_ = false;
  bool walked_from_blocks_ = false;
  std::uint64_t words_left_;
  std::map<Address, Object> objects_;
  std::vector<const Object*> pending_;
  std::size_t next_pending_ = 0;
  std::vector<TypedPointer> heap_pointers_;
  std::deque<Object> untyped_;  // Chunks that wait for walk_untyped().
};

}  // namespace inspector
