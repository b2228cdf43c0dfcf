// Reads what blocks hold, going by their types. Strings, containers and smart pointers are given as
// what they stand for, not as their private members.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "debugger/naming/value.h"

namespace inspector {

class Shapes;
class Types;

struct ReadLimits {
  std::uint64_t depth = 0;      // How many pointers are followed, one behind the other.
  std::uint64_t elements = 20;  // Of each container.
  std::uint64_t text_bytes = 200;
};

// One step of a field's path: a member's name, or else an index. Pointers on the way are followed.
// "size" is that of a string or a container.
struct FieldStep {
  std::string name;
  std::uint64_t index = 0;
};

class Contents {
 public:
  // `shape_of` gives a block's ShapeId.
  Contents(const Target& target, const Heap& heap, Types& types, Shapes& shapes,
           std::function<std::uint32_t(BlockId)> shape_of, Progress& progress);
  ~Contents();

  // With an empty path, the whole block.
  Value read(BlockId block, std::span<const FieldStep> path, const ReadLimits& limits);

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace inspector
