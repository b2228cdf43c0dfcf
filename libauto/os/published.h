// The one published struct, under a name that the library reaches without going through the GOT.
#pragma once

#include "libauto/format/published_heap.h"

extern "C" [[gnu::visibility("hidden")]] libauto::format::PublishedHeap libauto_published;

namespace libauto {

inline constexpr format::PublishedHeap& published = libauto_published;

}  // namespace libauto
