// Counts what a list leaves out, by kind, so that a few lines can stand for thousands.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "debugger/commands/common/variable_finder.h"
#include "debugger/render/text_writer.h"

namespace inspector {

class Tally {
 public:
  // The kind reads on from a number: "in Edit .document".
  void add(const std::string& kind) { ++counts_[kind]; }
  // Globals are counted by variable, and the other roots by kind.
  void add_root(Session& session, const Root& root);

  // The commonest few kinds.
  void write(TextWriter& text, std::size_t indent) const;

 private:
  std::map<std::string, std::uint64_t> counts_;
  VariableFinder variables_;
};

}  // namespace inspector
