#include "debugger/naming/declared_shapes.h"

#include <algorithm>
#include <array>

#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

constexpr std::string_view kVtablePrefix = "vtable for ";

Type name_only(const std::string& name) {
  return {.kind = TypeKind::kStruct,
          .name = short_type_name(name),
          .qualified_name = normal_type_name(name),
          .is_declared_only = true};
}

}  // namespace

std::string without_enclosing_function(std::string name) {
  name = normal_type_name(name);
  if (name.starts_with("main::")) return name.substr(name.find(':') + 2);
  const std::size_t end = name.rfind(")::", name.find('<'));
  return end != std::string::npos ? name.substr(end + 3) : name;
}

const Type& DeclaredShapes::type_named(const std::string& name) {
  if (const auto known = by_name_.find(name); known != by_name_.end()) return *known->second;
  const std::string plain = without_enclosing_function(name);
  const std::vector<const Type*> found = types_.named(plain);
  return *(by_name_[name] = found.size() == 1 ? found.front() : &types_.add(name_only(plain)));
}

ShapeId DeclaredShapes::single(const Type& type, AddressRange block, Evidence evidence) {
  if (type.size == 0 || type.size > block.size()) {
    return shapes_.add({.label = &type, .evidence = evidence});
  }
  return shapes_.add({.element = &type, .evidence = evidence});
}

ShapeId DeclaredShapes::registered(const RegisteredType& registered_type, AddressRange block) {
  const Type* type = &type_named(registered_type.name);
  // A registered name may be a typedef's, and is then the one to show.
  const std::string name = without_enclosing_function(registered_type.name);
  const bool is_alias = type->is_aggregate() && bare_name(type->qualified_name) != bare_name(name);
  if (registered_type.is_array && type->size != 0 && type->size <= block.size()) {
    return shapes_.add(
        {.element = type, .count = block.size() / type->size, .evidence = Evidence::kRegistered});
  }
  if (!registered_type.is_array && !is_alias) return single(*type, block, Evidence::kRegistered);
  const Type*& label = by_name_[(registered_type.is_array ? "run of " : "alias ") + name];
  if (label == nullptr) {
    Type shown = name_only(name);
    if (registered_type.is_array) shown.name += "[]";
    label = &types_.add(std::move(shown));
  }
  const bool has_fields = !registered_type.is_array && type->size <= block.size();
  return shapes_.add(
      {has_fields ? type : nullptr, label, 0, Shape::kAllInUse, Evidence::kRegistered});
}

// Without a symbol for the vtable, its class's name is still in the type_info that it points to.
std::string DeclaredShapes::class_in_type_info(Address vtable) {
  const Address type_info = memory_.word(vtable - kWordBytes).value_or(0);
  if (symbols_.module_at(type_info) == nullptr) return {};
  const auto kind = symbols_.containing(memory_.word(type_info).value_or(0));
  if (!kind || !kind->name.starts_with("vtable for __cxxabiv1::") ||
      !kind->name.ends_with("class_type_info")) {
    return {};
  }
  constexpr std::size_t kLongestName = 4096;
  std::string mangled = "_ZTV";
  for (Address at = memory_.word(type_info + kWordBytes).value_or(0);; ++at) {
    const auto letter = memory_.value<char>(at);
    if (!letter || mangled.size() > kLongestName) return {};
    if (*letter == '\0') return source_name(mangled);
    if (*letter != '*') mangled += *letter;  // GCC's mark of a class local to its file.
  }
}

std::string DeclaredShapes::class_of_vtable(Address vtable) {
  // Two words before it is the distance to the start of the whole object.
  if (memory_.word(vtable - 2 * kWordBytes) != 0) return {};
  const auto symbol = symbols_.containing(vtable - kWordBytes);
  const std::string name = symbol ? symbol->name : class_in_type_info(vtable);
  return name.starts_with(kVtablePrefix) ? name.substr(kVtablePrefix.size()) : "";
}

const Type* DeclaredShapes::class_of_object(Address object, Address word) {
  if (word == 0 || word % kWordBytes != 0 || symbols_.module_at(word) == nullptr) return nullptr;
  auto known = by_vtable_.find(word);
  if (known == by_vtable_.end()) {
    const std::string name = class_of_vtable(word);
    const Type* type = name.empty() ? nullptr : &type_named(name);
    if (type != nullptr) types_.place_virtual_bases(*type, object);
    known = by_vtable_.emplace(word, type).first;
  }
  return known->second;
}

ShapeId DeclaredShapes::by_vtable(AddressRange block) {
  const Type* type = class_of_object(block.begin, memory_.word(block.begin).value_or(0));
  if (type == nullptr || type->size > block.size()) return kNoShape;
  return single(*type, block, Evidence::kVtable);
}

// The header may also be the length that new[] puts before an array.
ShapeId DeclaredShapes::by_vtable_behind_header(AddressRange block) {
  const Address last = std::min(block.begin + kLargestHeaderBytes, block.end - kWordBytes);
  for (Address object = block.begin + kWordBytes; object <= last; object += kWordBytes) {
    const Address word = memory_.word(object).value_or(0);
    const Type* type = class_of_object(object, word);
    if (type == nullptr) continue;
    if (type->size == 0) break;
    Shape shape{
        .element = type, .evidence = Evidence::kVtable, .header_bytes = object - block.begin};
    if (shapes_.headers().is_object(*type, shape.header_bytes, block.size())) {
      return shapes_.add(shape);
    }
    shape.count = (block.end - object) / type->size;
    const std::uint64_t length = memory_.word(object - kWordBytes).value_or(0);
    if (length < 2 || length > shape.count || memory_.word(object + type->size) != word) break;
    shape.count = length;
    return shapes_.add(shape);
  }
  return kNoShape;
}

ShapeId DeclaredShapes::of(BlockId id) {
  const AddressRange block = heap_.extent(id);
  const ShapeId from_vtable = by_vtable(block);  // Also places the class's virtual bases.
  const auto type = heap_.registered_type(id);
  if (!type && from_vtable == kNoShape) return by_vtable_behind_header(block);
  // An allocator records a container's nodes by their private class. The container says more.
  if (!type || type->name.starts_with("std::_")) return from_vtable;
  ShapeId& shape = by_registration_[type->name][{type->is_array, block.size()}];
  if (shape == kNoShape) shape = registered(*type, block);
  return shape;
}

}  // namespace inspector
