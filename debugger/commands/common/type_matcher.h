// Which blocks --type means: those of a type, of the classes derived from it, and arrays of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "debugger/naming/names.h"

namespace inspector {

class TypeMatcher {
 public:
  // The name may be qualified or short, and may be copied from an answer with its "?".
  TypeMatcher(Names& names, std::string wanted);

  bool matches(BlockId block);
  // Call it when every block has been asked about. Throws Error if none matched and the program has
  // no such type either.
  void check_known(const std::string& prefix);

 private:
  Names& names_;
  std::string wanted_;
  std::vector<std::optional<bool>> by_type_;
  bool matched_ = false;
};

}  // namespace inspector
