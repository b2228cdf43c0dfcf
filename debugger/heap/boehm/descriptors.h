// Follows a Boehm mark descriptor to the words of an object that the marker looks at.
//
// The low two bits say what the rest is: a length, a bitmap, a procedure, or the place in the
// object of the real descriptor. The library's own two procedures, for typed objects and arrays of
// them, are interpreted here. A program's procedure cannot be run, so its objects are scanned
// whole.
#pragma once

#include <cstdint>
#include <vector>

#include "debugger/heap/boehm/library.h"
#include "debugger/heap/heap.h"
#include "debugger/heap/memory_cache.h"

namespace inspector::boehm {

enum class DescriptorTag : std::uint8_t { kLength, kBitmap, kProcedure, kInObject };

inline DescriptorTag tag_of(std::uint64_t descriptor) {
  return static_cast<DescriptorTag>(descriptor & 3);
}

class Descriptors {
 public:
  explicit Descriptors(const Library& library);

  // Sets `runs` to the words that are scanned, in the marker's order. Never leaves the object.
  void scanned_words(AddressRange object, std::uint64_t descriptor, MemoryCache& memory,
                     std::vector<AddressRange>& runs) const;
  Scanning scanning(std::uint64_t descriptor) const;
  // Whether objects with this descriptor may be marked by the program's own code.
  bool may_call_program(std::uint64_t descriptor) const;
  Address program_procedure(std::uint64_t descriptor) const;

 private:
  class Walk;
  static constexpr unsigned kNone = kMarkProcedures;

  const Library& library_;
  unsigned typed_procedure_ = kNone;
  unsigned array_procedure_ = kNone;
  Address some_program_procedure_ = 0;
};

}  // namespace inspector::boehm
