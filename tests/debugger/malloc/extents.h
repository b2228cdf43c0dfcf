// A heap's chunks in a form that tests can compare.
#pragma once

#include <map>

#include "debugger/heap/chunks.h"

namespace inspector {

// Each chunk's end, by its start.
using Extents = std::map<Address, Address>;

inline Extents extents_of(const Chunks& chunks) {
  Extents extents;
  for (ChunkId id = 0; id < chunks.count(); ++id) {
    extents[chunks.extent(id).begin] = chunks.extent(id).end;
  }
  return extents;
}

inline Extents without(Extents extents, const Extents& others) {
  std::erase_if(extents, [&](const auto& extent) {
    const auto other = others.find(extent.first);
    return other != others.end() && other->second == extent.second;
  });
  return extents;
}

}  // namespace inspector
