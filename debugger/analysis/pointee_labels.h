// The labels of the blocks that a value's pointers point into.
#pragma once

#include <map>

#include "debugger/analysis/labels.h"
#include "debugger/naming/value.h"

namespace inspector {

using PointeeLabels = std::map<BlockId, BlockLabel>;

// It recurses as deep as the value, which Contents bounds.
inline void label_pointees(Session& session, const Value& value, PointeeLabels& labels) {
  if (value.block != kNoBlock && !labels.contains(value.block)) {
    labels[value.block] = label_block(session, value.block);
  }
  for (const Value& part : value.parts) label_pointees(session, part, labels);
}

}  // namespace inspector
