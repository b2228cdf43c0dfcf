// What a block itself says of its type: the one that it was registered with, or its vtable.
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "debugger/naming/shapes.h"

namespace inspector {

class DeclaredShapes {
 public:
  DeclaredShapes(const Target& target, const Symbols& symbols, const Heap& heap, Types& types,
                 Shapes& shapes)
      : symbols_(symbols), heap_(heap), types_(types), shapes_(shapes), memory_(target) {}

  ShapeId of(BlockId id);

 private:
  ShapeId registered(const RegisteredType& type, AddressRange block);
  ShapeId by_vtable(AddressRange block);
  ShapeId by_vtable_behind_header(AddressRange block);
  // Null unless the word at `object` is a vtable.
  const Type* class_of_object(Address object, Address word);
  std::string class_of_vtable(Address vtable);
  std::string class_in_type_info(Address vtable);
  // The type as the debug info has it, or else one that has only the name.
  const Type& type_named(const std::string& name);
  ShapeId single(const Type& type, AddressRange block, Evidence evidence);

  const Symbols& symbols_;
  const Heap& heap_;
  Types& types_;
  Shapes& shapes_;
  MemoryCache memory_;
  std::unordered_map<std::string, const Type*> by_name_;
  std::unordered_map<Address, const Type*> by_vtable_;
  // By name, then by whether it is an array, and the block's size.
  std::unordered_map<std::string, std::map<std::pair<bool, std::uint64_t>, ShapeId>>
      by_registration_;
};

// A demangled name without the function that it is local to, as debug info names the type.
std::string without_enclosing_function(std::string name);

}  // namespace inspector
