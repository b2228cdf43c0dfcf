#include "debugger/naming/library_objects.h"

#include <array>
#include <unordered_map>

#include "debugger/naming/closures.h"
#include "debugger/naming/coroutine_frames.h"
#include "debugger/naming/vtable_types.h"
#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

// libstdc++ and libc++abi put the same words before a thrown object, as the C++ ABI has them.
constexpr std::uint64_t kExceptionHeaderBytes = 128;
constexpr std::uint64_t kExceptionTypeOffset = 16;
constexpr std::uint64_t kExceptionClassOffset = 96;
constexpr std::uint64_t kGnuExceptionClass = 0x474e5543432b2b00;   // "GNUCC++"
constexpr std::uint64_t kLlvmExceptionClass = 0x434c4e47432b2b00;  // "CLNGC++"

class LibraryObjects final : public TypeProvider {
 public:
  LibraryObjects(const Target& target, const Symbols& symbols, Types& types, TypesByName& by_name,
                 Shapes& shapes)
      : symbols_(symbols),
        types_(types),
        by_name_(by_name),
        shapes_(shapes),
        memory_(target, 8 << 10) {}

  Evidence evidence() const override { return Evidence::kVtable; }

  ShapeId from_block(const RecordedBlock& block) override {
    if (block.record != nullptr && !block.record->has_better_name_elsewhere()) return kNoShape;
    const ShapeId shape = fitting(by_first_words(block.extent.begin), block.extent);
    if (shape != kNoShape || block.record == nullptr || !block.record->is_coroutine_frame()) {
      return shape;
    }
    return shapes_.add(
        {.label = &by_name_.label(block.record->name), .evidence = Evidence::kRegistered});
  }

  ShapeId from_chunk(AddressRange chunk) override {
    const ShapeId shape = by_first_words(chunk.begin);
    const bool may_be_thrown = shape == kNoShape && chunk.size() > kExceptionHeaderBytes;
    return fitting(may_be_thrown ? thrown(chunk.begin) : shape, chunk);
  }

  AddressRange object_at(Address pointer) override {
    Address start = pointer;
    ShapeId shape = by_first_words(start);
    if (shape == kNoShape && is_in_region_of(pointer - kExceptionHeaderBytes, pointer)) {
      shape = thrown(start -= kExceptionHeaderBytes);
    }
    // A shared_ptr's first pointer leads to the object behind its control block's counts.
    for (const std::uint64_t counts : {2 * kWordBytes, 3 * kWordBytes, 4 * kWordBytes}) {
      if (shape != kNoShape || !is_in_region_of(pointer - counts, pointer)) break;
      const ShapeId around = by_first_words(start = pointer - counts);
      if (shapes_[around].header_bytes == counts) shape = around;
    }
    return shape != kNoShape ? AddressRange{start, start + bytes_of(shape)} : AddressRange();
  }

 private:
  // What a vtable of the library stands for.
  struct Wrapper {
    ShapeId shape = kNoShape;
    ShapeId expired = kNoShape;  // For a control block that only weak_ptrs keep.
    std::int32_t count_when_expired = 0;
  };

  bool is_in_region_of(Address address, Address other) const {
    const Region* region = region_containing(types_.modules().target(), other);
    return region != nullptr && region->range.contains(address);
  }

  std::uint64_t bytes_of(ShapeId id) const {
    const Shape& shape = shapes_[id];
    return shape.header_bytes + (shape.element != nullptr ? shape.element->size : 0);
  }

  ShapeId fitting(ShapeId shape, AddressRange memory) const {
    return shape != kNoShape && bytes_of(shape) <= memory.size() ? shape : kNoShape;
  }

  ShapeId behind(std::uint64_t header_bytes, const Type& type) {
    if (type.size == 0) return shapes_.add({.label = &type, .evidence = evidence()});
    return shapes_.add(
        {.element = &type, .evidence = evidence(), .header_bytes = header_bytes, .is_whole = true});
  }

  ShapeId by_first_words(Address start) {
    const auto words = memory_.value<std::array<Address, 2>>(start);
    if (!words) return kNoShape;
    const auto [first, second] = *words;
    // A coroutine that has finished has no resume function.
    const ModuleLayout* module = symbols_.module_at(first != 0 ? first : second);
    if (module == nullptr) return kNoShape;
    if (module->range.contains(second)) {
      if (const ShapeId shape = frame(second); shape != kNoShape) return shape;
    }
    if (first == 0) return kNoShape;
    auto known = wrappers_.find(first);
    if (known == wrappers_.end()) known = wrappers_.emplace(first, wrapper(first, start)).first;
    const Wrapper& found = known->second;
    const bool has_expired =
        found.expired != kNoShape && static_cast<std::int32_t>(second) == found.count_when_expired;
    return has_expired ? found.expired : found.shape;
  }

  // A frame also has room for variables that are out of scope, so none is sure to own anything.
  ShapeId frame(Address destroy) {
    const auto [known, is_new] = frames_.try_emplace(destroy);
    if (const Type* type = is_new ? coroutine_frame(types_, destroy) : nullptr) {
      known->second =
          shapes_.add({.element = type, .evidence = evidence(), .firmest = Hold::kPointer});
    }
    return known->second;
  }

  ShapeId thrown(Address header) {
    const std::uint64_t mark = memory_.word(header + kExceptionClassOffset).value_or(0);
    if (mark != kGnuExceptionClass && mark != kLlvmExceptionClass) return kNoShape;
    // A chunk that was an exception before may still have the mark, but not its counted header.
    const auto counts = memory_.value<std::array<std::uint64_t, 2>>(header);
    const std::size_t used = mark == kGnuExceptionClass ? 0 : 1;
    if (!counts || (*counts)[used] - 1 >= 1U << 30 || (*counts)[1 - used] != 0) return kNoShape;
    const Address type_info = memory_.word(header + kExceptionTypeOffset).value_or(0);
    if (symbols_.module_at(type_info) == nullptr) return kNoShape;
    const auto [known, is_new] = exceptions_.try_emplace(type_info);
    const std::string name = is_new ? name_in_type_info(memory_, type_info) : "";
    if (!name.empty()) {
      known->second =
          behind(kExceptionHeaderBytes,
                 types_.with_virtual_bases(by_name_.find(name), header + kExceptionHeaderBytes));
    }
    return known->second;
  }

  Wrapper wrapper(Address vtable, Address object) {
    const auto symbol = symbols_.containing(vtable - kWordBytes);
    constexpr std::string_view kPrefix = "vtable for ";
    if (!symbol || !symbol->name.starts_with(kPrefix) || vtable != symbol->address + 16) return {};
    const std::string name = symbol->name.substr(kPrefix.size());
    if (name.starts_with("std::__1::__function::__func<")) {
      const std::optional<Field> closure = closure_of_vtable(types_, memory_, vtable);
      return {closure ? behind(closure->offset, *closure->type) : kNoShape};
    }
    const bool is_gnu = name.starts_with("std::_Sp_counted_");
    if (!is_gnu && !name.starts_with("std::__1::__shared_ptr_")) return {};
    const Type* block = control_class(name, vtable);
    const ShapeId shape = block != nullptr ? control_block(*block, object) : kNoShape;
    if (shape == kNoShape) return {};
    Shape expired = shapes_[shape];
    expired.firmest = Hold::kNone;
    return {shape, shapes_.add(expired), is_gnu ? 0 : -1};
  }

  const Type* control_class(const std::string& name, Address vtable) {
    if (const Type& named = by_name_.find(name); named.size != 0) return &named;
    // Compilers spell lambdas and local classes in several ways, so we ask the function that
    // destroys the object. An optimiser may have merged it with another, hence the check.
    const Type* block = class_of_code(types_, memory_.word(vtable + 2 * kWordBytes).value_or(0));
    if (block == nullptr) return nullptr;
    const std::vector<const Type*> arguments = types_.template_arguments(*block);
    if (arguments.empty()) return nullptr;
    const std::string start =
        std::string(bare_name(block->qualified_name)) + '<' + arguments.front()->name + ',';
    return short_type_name(name).starts_with(start) || short_type_name(name) == block->name
               ? block
               : nullptr;
  }

  ShapeId control_block(const Type& block, Address address) {
    const std::vector<const Type*> arguments = types_.template_arguments(block);
    if (arguments.empty()) return kNoShape;
    const Type& first = types_.defined(*arguments.front());
    const std::string_view kind = bare_name(block.qualified_name);
    if (kind == "_Sp_counted_ptr_inplace" || kind == "__shared_ptr_emplace") {
      const auto storage = find_member(types_, block, {"_M_storage", "__storage_"});
      if (!storage || first.size == 0 || storage->type->size < first.size) return kNoShape;
      // In libc++ the storage starts with the allocator, if that is not empty.
      const std::uint64_t alignment = types_.alignment(first);
      std::uint64_t offset = storage->offset;
      if (storage->type->size > first.size && arguments.size() > 1) {
        offset += (types_.defined(*arguments[1]).size + alignment - 1) / alignment * alignment;
      }
      return behind(offset, types_.with_virtual_bases(first, address + offset));
    }
    const auto pointer = find_member(types_, block, {"_M_ptr", "__data_"});
    if (!pointer || first.kind != TypeKind::kPointer) return kNoShape;
    Link link{.hold = Hold::kShared};
    if (first.target->kind != TypeKind::kOpaque) {
      link = Link::to(Link::Kind::kPointer, first.target, Hold::kShared);
    }
    Type& shown = types_.add(
        {.kind = TypeKind::kStruct,
         .name = "shared_ptr<" + first.target->name + "> control block",
         .qualified_name = "std::shared_ptr<" + first.target->qualified_name + "> control block",
         .size = block.size});
    shown.fields = {{"object", pointer->offset,
                     &shapes_.slots().containers().pointer_with({.link = link, .is_detail = true},
                                                                "object*", "object*")}};
    return behind(0, shown);
  }

  const Symbols& symbols_;
  Types& types_;
  TypesByName& by_name_;
  Shapes& shapes_;
  MemoryCache memory_;
  std::unordered_map<Address, Wrapper> wrappers_;    // By vtable.
  std::unordered_map<Address, ShapeId> frames_;      // By destroy function.
  std::unordered_map<Address, ShapeId> exceptions_;  // By type_info.
};

}  // namespace

std::unique_ptr<TypeProvider> provide_library_objects(const Target& target, const Symbols& symbols,
                                                      Types& types, TypesByName& by_name,
                                                      Shapes& shapes) {
  return std::make_unique<LibraryObjects>(target, symbols, types, by_name, shapes);
}

}  // namespace inspector
