// Turns logged allocation stacks into places in the program's own source.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "debugger/heap/memory_cache.h"
#include "debugger/naming/names.h"

namespace inspector {

bool is_collector(const ModuleLayout& module);
// The code between the program's line and the collector: make<T>(), a vector's growth.
bool only_passes_on(std::string_view function);
// For one of written_call_sites().
bool is_programs_own(const SourceLocation& call);

class Sites {
 public:
  explicit Sites(const Symbols& symbols);

  // Stacks that pass through the same lines share an id.
  SiteId find(const std::vector<Address>& return_addresses);
  // The same for a call that returns nothing, such as a store. An optimised function may end by
  // jumping to that, and is then not on the stack. Gives no site unless it finds the program's
  // line.
  SiteId find_call(const std::vector<Address>& return_addresses);
  // The file and line in a block's DebugHeader, if it has one.
  SiteId find_in_header(const Heap& heap, BlockId block);
  const std::vector<SourceLocation>& operator[](SiteId site) const { return sites_.at(site); }

 private:
  std::vector<SourceLocation> resolve(const std::vector<Address>& return_addresses) const;

  SiteId add(std::vector<SourceLocation> frames);

  const Symbols& symbols_;
  MemoryCache headers_;
  std::deque<std::vector<SourceLocation>> sites_;
  std::map<std::vector<Address>, SiteId> by_stack_;
  std::map<std::vector<Address>, SiteId> by_call_;
  std::map<std::pair<Address, int>, SiteId> by_header_;
  std::map<std::string, SiteId> by_lines_;
};

}  // namespace inspector
