#include "libauto/references/types.h"

#include "libauto/heap/size_classes.h"
#include "libauto/heap/table.h"

namespace libauto {

constinit Monitor types_monitor("types");

namespace {

using TypeTable = Table<format::TypeEntry>;
TypeTable* types;
unsigned types_by_size_class[kLanedClassCount];

}  // namespace

TypeId identify(auto_type_t* type, std::size_t size) {
  if (type == nullptr || id_of(type).number != 0) return id_of(type);
  const DataLock lock(types_monitor);
  if (type->id != 0) return id_of(type);
  if (types == nullptr) types = make_metadata<TypeTable>(published.types, TypeTable::kKeepOld);
  if (types->size() == format::kHasSite - 1) {
    auto_fatal("more than %d types of block", format::kHasSite - 1);
  }
  // The name is copied, since its module may be unloaded before its blocks die.
  const std::size_t index = types->add({copy_string(type->name != nullptr ? type->name : ""),
                                        reinterpret_cast<Address>(type->finalize), type->flags});
  const unsigned lane =
      size <= format::kFastPathLimit ? types_by_size_class[size_class_of(size)]++ % kLaneCount : 0;
  const TypeId id{static_cast<std::uint16_t>(index + 1), static_cast<std::uint16_t>(lane)};
  // Pairs with the load in id_of(): a thread that sees the number finds its entry in the table.
  publish(type->id, std::bit_cast<std::uint32_t>(id));
  return id;
}

void set_unbarriered(TypeId type) {
  if ((peek((*types)[type.number - 1].flags) & format::kUnbarrieredType) != 0) return;
  // The monitor keeps the table from moving to a new array meanwhile.
  const DataLock lock(types_monitor);
  std::uint64_t& flags = (*types)[type.number - 1].flags;
  poke(flags, flags | format::kUnbarrieredType);
}

bool is_of_unbarriered_type(const Cell& block) {
  const std::uint16_t number = type_number_of(block);
  return number != 0 && (peek((*types)[number - 1].flags) & format::kUnbarrieredType) != 0;
}

const char* name_of_type(const Cell& block) {
  const std::uint16_t number = type_number_of(block);
  return number == 0 ? nullptr : pointer_to<const char>((*types)[number - 1].name);
}

TypeFinalizer finalizer_of_type(const Cell& block) {
  const std::uint16_t number = type_number_of(block);
  return number == 0 ? nullptr : reinterpret_cast<TypeFinalizer>((*types)[number - 1].finalize);
}

}  // namespace libauto
