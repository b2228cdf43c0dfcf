#include "libauto/references/types.h"

#include "libauto/heap/table.h"

namespace libauto {

constinit Monitor types_monitor("types");

namespace {

using TypeTable = Table<format::TypeEntry>;
TypeTable* types;

}  // namespace

std::uint16_t number_type(auto_type_t& type) {
  if (const std::uint32_t number = load(type.id); number != 0) return number;
  const DataLock lock(types_monitor);
  if (type.id != 0) return type.id;
  if (types == nullptr) types = make_metadata<TypeTable>(published.types, TypeTable::kKeepOld);
  if (types->size() == format::kHasSite - 1) {
    auto_fatal("more than %d types of block", format::kHasSite - 1);
  }
  // The name is copied, since its module may be unloaded before its blocks die.
  publish(type.id, 1 + types->add({copy_string(type.name != nullptr ? type.name : ""),
                                   reinterpret_cast<Address>(type.finalize), type.flags}));
  return type.id;
}

TypeFinalizer finalizer_of_type(const Cell& block) {
  const std::uint16_t number = type_number_of(block);
  return number == 0 ? nullptr : reinterpret_cast<TypeFinalizer>((*types)[number - 1].finalize);
}

}  // namespace libauto
