// The types that blocks are annotated with, numbered for all zones together.
#pragma once

#include "auto_zone.h"
#include "libauto/heap/cell.h"
#include "libauto/threads/monitor.h"

namespace libauto {

extern Monitor types_monitor;

// Gives the type its number, if it has none yet.
std::uint16_t number_type(auto_type_t& type);

using TypeFinalizer = void (*)(void* block);
// Null for a block with no type, or whose type has none.
TypeFinalizer finalizer_of_type(const Cell& block);

inline std::uint16_t type_number_of(const Cell& block) {
  return block.has(format::kAnnotated) ? annotation_of(block.state) & ~format::kHasSite
                                       : block.span().common_type;
}

}  // namespace libauto
