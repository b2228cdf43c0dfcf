// --where and --show, which choose and label blocks by their fields.
#pragma once

#include <string>
#include <vector>

#include "debugger/analysis/field_condition.h"
#include "debugger/commands/command.h"
#include "debugger/render/values.h"

namespace inspector {

Option where_option();
Option show_option();

// The fields that --show asks for, of one block.
struct ShownFields {
  std::vector<Value> values;  // Each is named as it was asked for.
  PointeeLabels labels;

  // url = "a.txt", closed = true
  Text text() const;
  // The key "fields", unless there are none.
  void write_field(JsonWriter& json) const;
};

class FieldOptions {
 public:
  // Throws Error for a condition or a field that is not well written. It opens no program.
  explicit FieldOptions(Request& request);

  // Ask about a block only if it meets the command's other conditions.
  bool matches(BlockId block);
  ShownFields show(BlockId block);
  // Call this when every block has been asked about. It throws Error for a field that no block had.
  // If some blocks could not be judged, it warns of them, or sets `why_none_found` if none passed.
  void conclude(std::uint64_t passed, std::string& why_none_found, Result& result) const;

 private:
  Request& request_;
  std::vector<FieldCondition> conditions_;
  std::vector<std::string> shown_;
  std::uint64_t unsure_count_ = 0;
  std::string doubt_;
};

}  // namespace inspector
