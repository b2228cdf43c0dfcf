// Turns logged allocation stacks into places in the program's own source.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "debugger/naming/names.h"

namespace inspector {

class Sites {
 public:
  explicit Sites(const Symbols& symbols) : symbols_(symbols), sites_(1) {}

  // Stacks that pass through the same lines share an id.
  SiteId find(const std::vector<Address>& return_addresses);
  const std::vector<SourceLocation>& operator[](SiteId site) const { return sites_.at(site); }

 private:
  std::vector<SourceLocation> resolve(const std::vector<Address>& return_addresses) const;

  const Symbols& symbols_;
  std::deque<std::vector<SourceLocation>> sites_;
  std::map<std::vector<Address>, SiteId> by_stack_;
  std::map<std::string, SiteId> by_lines_;
};

}  // namespace inspector
