#include "debugger/runtimes/ecl/objects.h"

#include <algorithm>

namespace inspector::ecl {
namespace {

using enum ObjectLayout::Part;

// Slots of a class, and of the definition of a slot.
constexpr std::uint64_t kClassName = 3, kClassSlots = 6, kClassPrecedence = 7;
constexpr std::uint64_t kDefinitionName = 0, kDefinitionLocation = 9;
constexpr std::uint64_t kConsBytes = 16;

bool is_array(Type type) { return type >= Type::kArray && type <= Type::kBitVector; }

}  // namespace

Objects::Objects(Runtime& runtime, Values& values) : runtime_(runtime), values_(values) {
  const auto add = [&](unsigned type, const char* name, std::uint64_t bytes,
                       std::vector<LayoutField> fields = {}) {
    by_type_.at(type) =
        &runtime_.add({.name = name, .least_bytes = bytes, .fields = std::move(fields)});
  };
  const auto storage = [&](const char* name, std::uint64_t element_bytes = 0) {
    return &runtime_.add(
        {.name = name, .least_bytes = 1, .part = kStorage, .element_bytes = element_bytes});
  };
  cons_ = &runtime_.add(
      {.name = "cons", .least_bytes = kConsBytes, .fields = {{0, "car"}, {8, "cdr"}}});
  entries_ = &runtime_.add({.name = "hash-table entries",
                            .part = kStorage,
                            .element_bytes = 16,
                            .element_fields = {{0, "key"}, {8, "value"}}});
  const ObjectLayout* elements = storage("array elements", kWordBytes);
  const ObjectLayout* text = storage("string text");
  const ObjectLayout* constants = storage("constants of compiled code", kWordBytes);
  add(4, "bignum", 24, {{16, "digits", storage("bignum digits")}});
  add(5, "ratio", 24, {{8, "denominator"}, {16, "numerator"}});
  add(6, "single-float", 8);
  add(7, "double-float", 16);
  add(8, "long-float", 32);
  add(9, "complex", 24, {{8, "real"}, {16, "imaginary"}});
  add(13, "symbol", 64,
      {{8, "value"}, {16, "function"}, {24, "plist"}, {32, "name"}, {48, "package"}});
  add(14, "package", 80, {{8, "name"}, {64, "internal"}, {72, "external"}});
  add(15, "hash-table", 136, {{offset::kTableData, "entries", entries_}});
  add(16, "array", 48,
      {{8, "displaced"},
       {24, "dimensions", storage("array dimensions")},
       {32, "elements", elements}});
  add(17, "vector", 40, {{8, "displaced"}, {32, "elements", elements}});
  add(18, "string", 40, {{8, "displaced"}, {32, "text", text}});
  add(19, "string", 40, {{8, "displaced"}, {32, "text", text}});
  add(20, "bit-vector", 40, {{8, "displaced"}, {32, "elements", elements}});
  add(21, "stream", 160);
  add(22, "random-state", 16, {{8, "state"}});
  add(23, "readtable", 24, {{8, "entries", storage("readtable entries")}});
  add(24, "pathname", 56,
      {{8, "host"}, {16, "device"}, {24, "directory"}, {32, "name"}, {40, "type"}});
  add(25, "function", 72,
      {{8, "name"}, {16, "definition"}, {40, "code", storage("bytecode")}, {48, "constants"}});
  add(26, "closure", 32, {{8, "function"}, {16, "environment"}});
  add(27, "function", 48, {{8, "name"}, {16, "library"}});
  add(28, "function", 56, {{8, "name"}, {16, "library"}});
  add(29, "closure", 48, {{8, "environment"}, {16, "library"}});
  add(30, "instance", 64);
  add(31, "process", 128, {{8, "name"}, {16, "function"}, {24, "arguments"}});
  add(32, "lock", 48);
  add(38, "library", 128, {{24, "constants", constants}, {40, "temporary constants", constants}});
  add(39, "foreign-data", 32, {{8, "tag"}, {24, "data"}});
  add(41, "weak-pointer", 16, {{8, "value"}});
}

// A scanned block starts out as zeros, so an object's first word has only its four bytes of header.
// An unscanned one keeps old bytes there, and only numbers and some arrays are in such blocks.
bool Objects::is_sound(Value object, const RuntimeBlock& block, const ObjectLayout& layout) {
  const Type type = values_.type_of(object);
  if (block.extent.size() < layout.least_bytes) return false;
  if (!block.is_scanned && is_array(type)) {
    const Address data = values_.at(object, offset::kArrayData);
    return data >= object + layout.least_bytes && data <= object + layout.least_bytes + kWordBytes;
  }
  // A cons may start with anything, so a scanned block of its size is told only by its pointers.
  if (!is_sized_for(layout.least_bytes, block.extent)) return false;
  if (!block.is_scanned) return layout.least_bytes <= kConsBytes || layout.name == "long-float";
  if (block.extent.size() == kConsBytes || values_.at(object, 0) >> 32 != 0) return false;
  if (type == Type::kSymbol) return !values_.symbol_name(object).empty();
  if (type == Type::kPackage)
    return values_.type_of(values_.at(object, offset::kPackageExternal)) == Type::kHashTable;
  if (type == Type::kHashTable)
    return !values_.memory.block_at(values_.at(object, offset::kTableData)).empty();
  if (!is_array(type)) return true;
  const Address data = values_.at(object, offset::kArrayData);
  return values_.memory.is_mapped(data) ||
         (data == 0 && values_.at(object, offset::kArrayCapacity) == 0);
}

const ObjectLayout* Objects::recognise(const RuntimeBlock& block) {
  const Value object = block.extent.begin;
  const Type type = values_.type_of(object);
  const ObjectLayout* layout = by_type_.at(static_cast<std::size_t>(type));
  if (layout == nullptr || !is_sound(object, block, *layout)) return nullptr;
  return type == Type::kInstance ? recognise_instance(object) : layout;
}

const ObjectLayout* Objects::recognise_pointer(Address value, const RuntimeBlock& block) const {
  const bool is_cons = value == block.extent.begin + kListTag && block.is_scanned &&
                       block.extent.size() == kConsBytes;
  return is_cons ? cons_ : nullptr;
}

const ObjectLayout* Objects::recognise_instance(Value instance) {
  const Value own_class = values_.at(instance, offset::kInstanceClass);
  // An instance keeps its old slots for a while after its class has been redefined.
  const Value own_definitions = values_.at(instance, offset::kInstanceDefinitions);
  const ObjectLayout* layout = layout_of_instances(
      own_class,
      Values::is_cons(own_definitions) ? own_definitions : values_.slot(own_class, kClassSlots));
  // A rule may be about a class that has no instances now.
  if (layout != nullptr && std::ranges::count(layout->bases, "COMMON-LISP::CLASS") != 0) {
    layout_of_instances(instance, values_.slot(instance, kClassSlots));
  }
  return layout;
}

const ObjectLayout* Objects::layout_of_instances(Value own_class, Value definitions) {
  if (values_.type_of(own_class) != Type::kInstance) return nullptr;
  const ObjectLayout*& known = by_class_[{own_class, definitions}];
  if (known != nullptr) return known;
  const auto named_after = [&](Value any_class) {
    const Value name = values_.slot(any_class, kClassName);
    return ObjectLayout{.name = values_.symbol_name(name),
                        .scope = values_.package_name(values_.at(name, offset::kSymbolPackage))};
  };
  ObjectLayout layout = named_after(own_class);
  if (layout.name.empty()) return known = by_type_.at(static_cast<std::size_t>(Type::kInstance));

  ObjectLayout slots{.name = layout.name + " slots", .scope = layout.scope, .part = kStorage};
  for (const Value definition : values_.elements(definitions)) {
    // A slot that all instances share has a cons for its location.
    const Value location = values_.slot(definition, kDefinitionLocation);
    if ((location & 3) != kIntegerTag) continue;
    slots.fields.push_back({(location >> 2) * kWordBytes,
                            values_.symbol_name(values_.slot(definition, kDefinitionName))});
  }
  for (const Value base : values_.elements(values_.slot(own_class, kClassPrecedence))) {
    if (base != own_class) layout.bases.push_back(named_after(base).qualified_name());
  }
  layout.least_bytes = offset::kInstanceSlots + kWordBytes;
  layout.fields = {{offset::kInstanceClass, "class"},
                   {offset::kInstanceDefinitions, "slot definitions"},
                   {offset::kInstanceSlots, "slots", &runtime_.add(std::move(slots))}};
  return known = &runtime_.add(std::move(layout));
}

std::string Objects::key(const ObjectLayout& layout, Address block, std::uint64_t offset) {
  const bool is_value = &layout == entries_ && offset % layout.element_bytes == kWordBytes;
  return is_value ? values_.write(values_.at(block, offset - kWordBytes)) : "";
}

std::string Objects::caption(const ObjectLayout& layout, Address block) {
  constexpr std::uint64_t kFunctionName = 8;
  const Type type = values_.type_of(block);
  if (&layout != by_type_.at(static_cast<std::size_t>(type))) return {};
  if (type == Type::kPackage) return values_.package_name(block);
  if (type == Type::kBytecodeClosure) block = values_.at(block, kFunctionName);
  const bool is_function = type >= Type::kBytecodes && type <= Type::kFixedFunction;
  return is_function ? values_.symbol_name(values_.at(block, kFunctionName)) : values_.write(block);
}

}  // namespace inspector::ecl
