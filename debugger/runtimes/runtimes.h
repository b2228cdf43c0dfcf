// The runtimes that one stopped program uses, with their roots and the layouts of their blocks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "debugger/runtimes/runtime.h"
#include "debugger/support/flat_array.h"

namespace inspector {

class Runtimes {
 public:
  // Plug-ins come before the built-in runtimes, so theirs is the first word on a block.
  Runtimes(const RuntimeContext& context, const Plugins& plugins);

  bool empty() const { return all_.empty(); }
  const std::vector<std::unique_ptr<Runtime>>& all() const { return all_; }
  const Heap& heap() const { return context_.heap; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  // Its slots are in address order, and do not overlap.
  const RuntimeRoots& roots() const { return roots_; }
  // Null for a slot that no runtime has named.
  const RootGroup* group_at(Address slot) const;

  // Null for a block that is no runtime's. The first call of either goes through the whole heap.
  const ObjectLayout* layout_of(BlockId block) { return layouts()[block]; }
  std::vector<const ObjectLayout*> known_layouts();

 private:
  void open(const RuntimeOpener& opener);
  void suggest_plugins();
  const FlatArray<const ObjectLayout*>& layouts();

  RuntimeContext context_;
  std::vector<std::unique_ptr<Runtime>> all_;
  std::vector<std::string> warnings_;
  RuntimeRoots roots_;
  std::optional<FlatArray<const ObjectLayout*>> layouts_;
};

}  // namespace inspector
