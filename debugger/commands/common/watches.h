// The blocks that are being watched. libauto keeps the list itself, and the debugger keeps it for
// any other collector.
#pragma once

#include <optional>
#include <vector>

#include "debugger/commands/command.h"
#include "debugger/commands/stopper.h"

namespace inspector {

struct ListedWatch {
  Address address = 0;
  std::string title;
  bool for_death = false;
  bool for_stores = false;
};

class Watches {
 public:
  // Throws Error outside a debugger.
  explicit Watches(Request& request);

  std::vector<ListedWatch> list();
  void add(BlockId block, bool for_stores);
  // With no block, removes all.
  void remove(std::optional<Address> block);

 private:
  void update_watchpoint();

  Stopper& stopper_;
  Session& session_;
  const bool is_libauto_;
};

Text text_of(const ListedWatch& watch);
void write_fields_of(JsonWriter& json, const ListedWatch& watch);

}  // namespace inspector
