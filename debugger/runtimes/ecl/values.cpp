#include "debugger/runtimes/ecl/values.h"

#include <algorithm>

namespace inspector::ecl {

std::string Values::text_of(Value string, std::uint64_t most) {
  const Type type = type_of(string);
  if (type != Type::kString && type != Type::kBaseString) return {};
  return memory.code_points(at(string, offset::kArrayData),
                            std::min(at(string, offset::kVectorLength), most),
                            type == Type::kString);
}

std::string Values::symbol_name(Value symbol) {
  return type_of(symbol) == Type::kSymbol ? text_of(at(symbol, offset::kSymbolName)) : "";
}

std::string Values::package_name(Value package) {
  return type_of(package) == Type::kPackage ? text_of(at(package, offset::kPackageName)) : "";
}

Value Values::slot(Value instance, std::uint64_t index) {
  if (type_of(instance) != Type::kInstance || index >= at(instance, offset::kInstanceLength))
    return 0;
  return at(at(instance, offset::kInstanceSlots), index * kWordBytes);
}

std::vector<Value> Values::elements(Value list) {
  constexpr std::size_t kMostElements = 1 << 16;
  std::vector<Value> found;
  for (; is_cons(list) && found.size() < kMostElements; list = at(list - kListTag, kWordBytes)) {
    found.push_back(at(list - kListTag, 0));
  }
  return found;
}

std::string Values::write(Value value) {
  if (value == kNil) return "NIL";
  if ((value & 3) == kIntegerTag) return std::to_string(static_cast<std::int64_t>(value) >> 2);
  const Type type = type_of(value);
  if (type == Type::kString || type == Type::kBaseString) {
    return quoted_start(text_of(value, ObjectReader::kLongestCaption),
                        at(value, offset::kVectorLength));
  }
  const bool is_keyword =
      type == Type::kSymbol && package_name(at(value, offset::kSymbolPackage)) == "KEYWORD";
  return (is_keyword ? ":" : "") + symbol_name(value);
}

}  // namespace inspector::ecl
