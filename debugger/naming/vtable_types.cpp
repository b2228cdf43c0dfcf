#include "debugger/naming/vtable_types.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

constexpr std::string_view kVtablePrefix = "vtable for ";
// Chunks are met in the order of their pointers, so a larger read ahead would be wasted.
constexpr std::uint64_t kCachedBytes = 8 << 10;

// Empty if the demangled symbol is no vtable's.
std::string class_of_symbol(const std::string& name) {
  return name.starts_with(kVtablePrefix) ? name.substr(kVtablePrefix.size()) : "";
}

class VtableTypes final : public TypeProvider {
 public:
  VtableTypes(const Target& target, const Symbols& symbols, Types& types, TypesByName& by_name,
              Shapes& shapes)
      : symbols_(symbols),
        types_(types),
        by_name_(by_name),
        shapes_(shapes),
        memory_(target, kCachedBytes) {}

  Evidence evidence() const override { return Evidence::kVtable; }

  ShapeId from_block(const RecordedBlock& block) override {
    const AddressRange extent = block.extent;
    const Type* type = class_of_object(extent.begin);
    if (type != nullptr && type->size <= extent.size()) {
      return shapes_.add(one_of(*type, extent, evidence()));
    }
    // In a block that has a recorded type, a vtable further in belongs to a member.
    return block.record != nullptr ? kNoShape : behind_header(extent);
  }

  ShapeId from_chunk(AddressRange chunk) override {
    const Type* type = class_of_object(chunk.begin);
    if (type == nullptr || type->size > chunk.size()) return kNoShape;
    return shapes_.add(one_of(*type, chunk, evidence()));
  }

  AddressRange object_at(Address pointer) override {
    const Address vtable = memory_.word(pointer).value_or(0);
    if (vtable % kWordBytes != 0 || symbols_.module_at(vtable) == nullptr) return {};
    // In a second base class, this word is the negative distance to the whole object.
    const Address start = pointer + memory_.word(vtable - 2 * kWordBytes).value_or(1);
    constexpr std::uint64_t kFarthestBase = 1 << 20;
    const Type* type = pointer - start < kFarthestBase ? class_of_object(start) : nullptr;
    if (type == nullptr || pointer - start >= type->size) return {};
    return {start, start + type->size};
  }

  bool recognises(const std::string& name, const Type* described) override {
    if (described != nullptr) return types_.is_polymorphic(*described);
    return symbols_.find(std::string(kVtablePrefix) + name).has_value();
  }

  std::vector<std::string> type_names() override {
    std::vector<std::string> names;
    for (const auto& module : symbols_.modules().all()) {
      if (module->is_runtime()) continue;
      for (const ElfSymbol& symbol : module->symbols().all()) {
        if (!std::string_view(symbol.name).starts_with("_ZTV")) continue;
        const std::string name =
            without_enclosing_function(class_of_symbol(source_name(symbol.name)));
        if (!name.empty()) names.push_back(name);
      }
    }
    return names;
  }

 private:
  // Null unless the word at `object` points to a vtable.
  const Type* class_of_object(Address object) {
    const Address vtable = memory_.word(object).value_or(0);
    if (vtable == 0 || vtable % kWordBytes != 0 || symbols_.module_at(vtable) == nullptr) {
      return nullptr;
    }
    auto known = by_vtable_.find(vtable);
    if (known == by_vtable_.end()) {
      const std::string name = class_of_vtable(vtable);
      const Type* type =
          name.empty() ? nullptr : &types_.with_virtual_bases(by_name_.find(name), object);
      known = by_vtable_.emplace(vtable, type).first;
    }
    return known->second;
  }

  // Looks for an object behind an allocator's header, or for an array behind the length that new[]
  // puts before it.
  ShapeId behind_header(AddressRange block) {
    const Address last = std::min(block.begin + kLargestHeaderBytes, block.end - kWordBytes);
    for (Address object = block.begin + kWordBytes; object <= last; object += kWordBytes) {
      const Type* type = class_of_object(object);
      if (type == nullptr) continue;
      if (type->size == 0) break;
      Shape shape{.element = type, .evidence = evidence(), .header_bytes = object - block.begin};
      if (shapes_.headers().is_object(*type, shape.header_bytes, block.size())) {
        return shapes_.add(shape);
      }
      shape.count = memory_.word(object - kWordBytes).value_or(0);
      const bool fits = shape.count >= 2 && shape.count <= (block.end - object) / type->size;
      if (!fits || memory_.word(object + type->size) != memory_.word(object)) break;
      return shapes_.add(shape);
    }
    return kNoShape;
  }

  std::string class_of_vtable(Address vtable) {
    // The word two before the vtable is the distance back to the start of the whole object. If it
    // is not 0, this is the vtable of a second base class, which never starts a block.
    if (memory_.word(vtable - 2 * kWordBytes) != 0) return {};
    const auto symbol = symbols_.containing(vtable - kWordBytes);
    return class_of_symbol(symbol ? symbol->name : symbol_from_type_info(vtable));
  }

  // A stripped program has no symbol for a vtable. The word before the vtable still points to the
  // class's type_info, which has the mangled name, so we make the symbol's name from that.
  std::string symbol_from_type_info(Address vtable) {
    const Address type_info = memory_.word(vtable - kWordBytes).value_or(0);
    if (symbols_.module_at(type_info) == nullptr) return {};
    const auto kind = symbols_.containing(memory_.word(type_info).value_or(0));
    if (!kind || !kind->name.starts_with("vtable for __cxxabiv1::") ||
        !kind->name.ends_with("class_type_info")) {
      return {};
    }
    const std::string name = name_in_type_info(memory_, type_info);
    return name.empty() ? name : std::string(kVtablePrefix) + name;
  }

  const Symbols& symbols_;
  Types& types_;
  TypesByName& by_name_;
  Shapes& shapes_;
  MemoryCache memory_;
  std::unordered_map<Address, const Type*> by_vtable_;  // Null for an address that is no vtable.
};

}  // namespace

std::string name_in_type_info(MemoryCache& memory, Address type_info) {
  constexpr std::size_t kLongestName = 4096;
  std::string mangled = "_ZTV";
  for (Address at = memory.word(type_info + kWordBytes).value_or(0);; ++at) {
    const auto letter = memory.value<char>(at);
    if (!letter || mangled.size() > kLongestName) return {};
    if (*letter == '\0') return class_of_symbol(source_name(mangled));
    if (*letter != '*') mangled += *letter;  // GCC marks a class that is local to its file so.
  }
}

std::unique_ptr<TypeProvider> provide_vtable_types(const Target& target, const Symbols& symbols,
                                                   Types& types, TypesByName& by_name,
                                                   Shapes& shapes) {
  return std::make_unique<VtableTypes>(target, symbols, types, by_name, shapes);
}

}  // namespace inspector
