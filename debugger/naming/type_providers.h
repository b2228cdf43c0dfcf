// The sources of evidence for a block's type, best first: the type that was recorded for it, what
// its language's runtime says, its vtable, and the declared types of the pointers to it. Paths and
// whole-heap inference both ask here. They differ only in which pointers they bring: those along
// one path, or all of them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/naming/type_provider.h"
#include "debugger/naming/types_by_name.h"

namespace inspector {

class Runtimes;

class TypeProviders {
 public:
  TypeProviders(const Target& target, const Symbols& symbols, const Heap& heap, Types& types,
                Shapes& shapes, Runtimes* runtimes);

  // The best answer that the block gives by itself.
  ShapeId from_block(BlockId block);
  ShapeId from_block(BlockId block, const BlockSummary& summary) {
    const std::uint32_t number = summary.type_number;
    const bool is_settled =
        number < by_number_.size() && by_number_[number].bytes == summary.extent.size();
    return is_settled ? by_number_[number].shape : ask_providers(block, summary);
  }
  // What to believe about a block after seeing one more pointer to it. Shapes::merge() decides
  // whether that adds to what was `believed`, or disputes it.
  ShapeId with_pointer(ShapeId believed, BlockId block, const TypedPointer& pointer);

  // The shape of malloc memory, by what it holds and by a pointer into it, which may have no type.
  ShapeId of_chunk(AddressRange chunk, const TypedPointer& pointer);

  // These two give a type with the best evidence that a block of it would have.
  TypeName describe(const Type& type);
  std::optional<TypeName> find(std::string_view qualified_name);

  // The types that any provider knows by name, whether or not the debug info has them.
  std::set<std::string> known_names();
  std::vector<TypeName> known_types();

 private:
  // What is known of the blocks that have one type number.
  struct Numbered {
    std::optional<RegisteredType> record;
    // Those of exactly this size have this shape, whatever they hold.
    std::uint64_t bytes = 0;
    ShapeId shape = kNoShape;
  };

  ShapeId ask_providers(BlockId block, const BlockSummary& summary);
  const std::map<std::string, TypeName>& own_types();

  const Heap& heap_;
  Types& types_;
  Shapes& shapes_;
  TypesByName by_name_;
  std::vector<std::unique_ptr<TypeProvider>> providers_;
  std::vector<Numbered> by_number_;
  std::optional<std::map<std::string, TypeName>> own_types_;  // By normal_type_name().
};

}  // namespace inspector
