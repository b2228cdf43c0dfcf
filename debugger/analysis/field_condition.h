// Fields and conditions on them as users write them: `body->url`, `closed == true`, `url ~ ".pdf"`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/analysis/name_patterns.h"
#include "debugger/naming/contents.h"
#include "debugger/naming/names.h"

namespace inspector {

// Throws Error for a snapshot.
Contents& contents_of(Names& names);
// "items[3].name", with "." and "->" alike. Throws Error if it is no such path.
std::vector<FieldStep> parse_field(std::string_view written);

class FieldCondition {
 public:
  // Throws Error if it is not FIELD OP VALUE.
  explicit FieldCondition(std::string written);

  // A block that has no such field does not match. Throws Error if the field's type cannot be
  // compared with the value.
  Match match(Names& names, BlockId block);
  // Why match() has said kMaybe.
  const std::string& doubt() const { return doubt_; }
  // The field is likely misspelt if blocks were asked about, and none had it.
  std::optional<std::string> why_never_found() const;

 private:
  bool compare(const Value& value) const;
  bool holds_for(std::partial_ordering order) const;
  [[noreturn]] void refuse(const Value& value, std::string_view wanted) const;

  std::string written_;
  std::string field_;
  std::vector<FieldStep> path_;
  std::string operator_;
  std::string text_;  // The value, without quotes.
  bool is_quoted_ = false;
  std::optional<long double> number_;
  std::string doubt_;
  bool was_absent_ = false;
  bool was_present_ = false;
};

}  // namespace inspector
