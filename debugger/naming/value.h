// What a block or one of its fields holds, as a program would see it. It is a copy, so it outlives
// the program.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "debugger/heap/heap.h"

namespace inspector {

struct Value {
  enum class Kind : std::uint8_t {
    kUnknown,  // `text` says why.
    kAbsent,   // A field that the type does not have.
    kNothing,  // An empty optional, or a field behind a null pointer or past a container's end.
    kInteger,
    kReal,
    kTruth,
    kEnumerator,
    kText,
    kPointer,
    kStruct,
    kList,
    kMap,
  };

  Kind kind = Kind::kUnknown;
  std::string name;  // Of the field.
  std::string type;
  // It holds every 64-bit integer exactly. For a pointer it is the address.
  long double number = 0;
  std::string text;          // A string's first bytes, or an enumerator's name if it has one.
  BlockId block = kNoBlock;  // That a pointer points into.
  std::uint64_t size = 0;    // Of a text, a list or a map, in full.
  // Fields, or the first elements; for a map, pairs. A pointer that was followed has its target.
  std::vector<Value> parts;
  std::vector<std::string> enumerators;  // All that its type has.

  Address address() const { return static_cast<Address>(number); }
  static Value unknown(std::string why) { return {.text = std::move(why)}; }
};

}  // namespace inspector
