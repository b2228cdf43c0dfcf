// Reads Scheme values. One with any of bits 1 and 2 set is an immediate; any other is the address
// of an object, whose first word tells its type.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "debugger/runtimes/object_reader.h"

namespace inspector::guile {

using Value = std::uint64_t;

inline constexpr Value kFalse = 0x004, kEmptyList = 0x304;
inline constexpr std::uint64_t kStructTag = 1;

// The low seven bits of the first word of an object that is neither a pair nor a struct.
enum class Tag : std::uint8_t {
  kNone = 0,
  kSymbol = 0x05,
  kVariable = 0x07,
  kVector = 0x0d,
  kWeakVector = 0x0f,
  kString = 0x15,
  kNumber = 0x17,
  kHashTable = 0x1d,
  kPointer = 0x1f,
  kFluid = 0x25,
  kStringBuffer = 0x27,
  kDynamicState = 0x2d,
  kFrame = 0x2f,
  kKeyword = 0x35,
  kAtomicBox = 0x37,
  kSyntax = 0x3d,
  kProgram = 0x45,
  kSavedStack = 0x47,
  kBytevector = 0x4d,
  kWeakSet = 0x55,
  kWeakTable = 0x57,
  kArray = 0x5d,
  kBitvector = 0x5f,
  kSmob = 0x77,
  kPort = 0x7d,
};

class Values {
 public:
  Values(const Target& target, const Heap& heap)
      : memory(target, heap), most_(heap.block_count()) {}

  static bool is_object(Value value) { return value != 0 && value % kWordBytes == 0; }
  // A word of an object, counting its first as 0.
  std::uint64_t word(Value object, std::uint64_t index) {
    return memory.word(object + index * kWordBytes);
  }
  Tag tag_of(Value value);
  bool is_pair(Value value) { return is_object(value) && (word(value, 0) & 1) == 0; }
  bool is_struct(Value value) { return is_object(value) && (word(value, 0) & 7) == kStructTag; }
  Value vtable_of(Value instance) { return word(instance, 0) - kStructTag; }

  // Empty if the value is no symbol.
  std::string symbol_name(Value value);
  // The first elements of a list or a vector.
  std::vector<Value> elements(Value value);
  // Calls visit(key, value) for each entry of a hash table.
  void for_each_entry(Value table, const std::function<void(Value, Value)>& visit);
  // A number, a string, a symbol or a constant as Scheme writes it; empty for any other value.
  std::string write(Value value);

  ObjectReader memory;

 private:
  std::string text_in(Value buffer, std::uint64_t start, std::uint64_t length);

  std::uint64_t most_;  // No walk takes more steps than the heap has blocks.
};

}  // namespace inspector::guile
