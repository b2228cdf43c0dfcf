// Lets the stops of one run share the symbols and debug info that have been read. Reading those
// takes far longer than reading a small heap.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "debugger/support/forwarded_progress.h"
#include "debugger/symbols/symbols.h"
#include "debugger/target/watched_target.h"

namespace inspector {

// Symbols with a target and a progress of their own, which can be pointed at a later stop.
struct WatchedSymbols {
  explicit WatchedSymbols(Target& first) : target(first) {}

  WatchedTarget target;
  ForwardedProgress progress;
  std::optional<Symbols> symbols;  // Made when first needed.
};

class SymbolCache {
 public:
  // Those of an earlier stop if it had the same files at the same addresses, and is over.
  std::shared_ptr<WatchedSymbols> symbols_for(Target& target);
  // For a stop at which part of a module could not be read, so that its symbols may be incomplete.
  void forget(const WatchedSymbols& symbols);

 private:
  // The most recently used last.
  std::vector<std::pair<std::string, std::shared_ptr<WatchedSymbols>>> entries_;
};

}  // namespace inspector
