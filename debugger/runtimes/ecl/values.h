// Reads Lisp values. The low two bits of one tell a list, a character, a small integer, or the
// address of an object, whose first byte is its type. A cons has no such byte.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "debugger/runtimes/object_reader.h"

namespace inspector::ecl {

using Value = std::uint64_t;

inline constexpr Value kNil = 1;
inline constexpr std::uint64_t kListTag = 1, kIntegerTag = 3;

// The numbers are those of a build with threads, Unicode and complex floats.
enum class Type : std::uint8_t {
  kNone = 0,
  kSymbol = 13,
  kPackage = 14,
  kHashTable = 15,
  kArray = 16,
  kVector = 17,
  kString = 18,
  kBaseString = 19,
  kBitVector = 20,
  kBytecodes = 25,
  kBytecodeClosure = 26,
  kFunction = 27,
  kFixedFunction = 28,
  kInstance = 30,
  kProcess = 31,
};

namespace offset {
inline constexpr std::uint64_t kSymbolValue = 8, kSymbolFunction = 16, kSymbolName = 32;
inline constexpr std::uint64_t kSymbolPackage = 48, kSymbolBinding = 56;
inline constexpr std::uint64_t kPackageName = 8, kPackageInternal = 64, kPackageExternal = 72;
inline constexpr std::uint64_t kTableData = 8, kTableCapacity = 48;
inline constexpr std::uint64_t kArrayCapacity = 16, kVectorLength = 24, kArrayData = 32;
inline constexpr std::uint64_t kInstanceLength = 8, kInstanceClass = 16;
inline constexpr std::uint64_t kInstanceDefinitions = 32, kInstanceSlots = 40;
}  // namespace offset

class Values {
 public:
  Values(const Target& target, const Heap& heap) : memory(target, heap) {}

  static bool is_cons(Value value) { return (value & 3) == kListTag && value != kNil; }
  Type type_of(Value value) {
    return value % kWordBytes == 0 ? static_cast<Type>(memory.byte(value)) : Type::kNone;
  }
  Value at(Value object, std::uint64_t offset) { return memory.word(object + offset); }

  // These give an empty text, or 0, for a value of another type.
  std::string text_of(Value string, std::uint64_t most = ObjectReader::kLongestName);
  std::string symbol_name(Value symbol);
  std::string package_name(Value package);
  Value slot(Value instance, std::uint64_t index);

  // The first elements of a list.
  std::vector<Value> elements(Value list);
  // A small integer, a string or a symbol as Lisp prints it; empty for any other value.
  std::string write(Value value);

  ObjectReader memory;
};

}  // namespace inspector::ecl
