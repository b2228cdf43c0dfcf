// One way in which a block tells its own type. To add a source, implement this and give it a
// place in the list in type_providers.cpp: paths and whole-heap inference then both use it.
#pragma once

#include <string>
#include <vector>

#include "debugger/naming/shapes.h"

namespace inspector {

// What the collector knows of a block.
struct RecordedBlock {
  AddressRange extent;
  const RegisteredType* record = nullptr;  // Null if it has none.
};

class TypeProvider {
 public:
  virtual ~TypeProvider() = default;

  virtual Evidence evidence() const = 0;

  // Returns kNoShape if this provider cannot tell.
  virtual ShapeId from_block(const RecordedBlock& block) = 0;
  // As from_block(), for a malloc chunk.
  virtual ShapeId from_chunk(AddressRange /*chunk*/) { return kNoShape; }
  // The whole object that a pointer leads to, where no allocator tells its extent; else empty.
  virtual AddressRange object_at(Address /*pointer*/) { return {}; }

  // Whether this provider could recognise a block of the named type, were there one. `described` is
  // the type in the debug info, or null if that does not have it.
  virtual bool recognises(const std::string& /*name*/, const Type* /*described*/) { return false; }
  // The types that this provider knows by name, whether or not the debug info has them.
  virtual std::vector<std::string> type_names() { return {}; }
  // The types that it describes by itself. These go before any that the debug info has.
  virtual std::vector<TypeName> own_types() { return {}; }
};

}  // namespace inspector
