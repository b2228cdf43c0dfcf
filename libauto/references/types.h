// The types that blocks are annotated with, numbered for all zones together.
#pragma once

#include <bit>

#include "auto_zone.h"
#include "libauto/heap/cell.h"
#include "libauto/threads/monitor.h"

namespace libauto {

extern Monitor types_monitor;

// What auto_type_t::id holds.
struct TypeId {
  std::uint16_t number = 0;
  std::uint16_t lane = 0;
};

inline TypeId id_of(const auto_type_t* type) {
  return std::bit_cast<TypeId>(type != nullptr ? load(type->id) : 0U);
}
// Gives the type an id, if it has none yet. `size` is that of its first block.
TypeId identify(auto_type_t* type, std::size_t size);

// Notes that stores into blocks of the type have no barrier.
void set_unbarriered(TypeId type);
bool is_of_unbarriered_type(const Cell& block);

using TypeFinalizer = void (*)(void* block);
// Null for a block with no type, or whose type has none.
TypeFinalizer finalizer_of_type(const Cell& block);
// Null for a block with no type.
const char* name_of_type(const Cell& block);

inline std::uint16_t type_number_of(const Cell& block) {
  return block.has(format::kAnnotated) ? annotation_of(block.state) & ~format::kHasSite
                                       : block.span().common_type;
}

}  // namespace libauto
