// --type, for the commands that list or count blocks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "debugger/analysis/type_matcher.h"
#include "debugger/commands/command.h"

namespace inspector {

class TypeOption {
 public:
  // Throws Error if the program has no such type, or if the name is ambiguous.
  TypeOption(Request& request, const std::string& written);

  // Ask about a block only if it meets the command's other conditions: those that may be of the
  // type are counted.
  bool matches(BlockId block);
  std::uint64_t unsure_count() const { return unsure_count_; }
  // Call these two when every block has been asked about. The first says why finding no block does
  // not prove that there is none, and is empty if it does.
  std::string why_some_may_be_missed();
  void add_warnings(Result& result) const;

 private:
  Session& session_;
  TypeMatcher matcher_;
  std::uint64_t unsure_count_ = 0;
};

}  // namespace inspector
