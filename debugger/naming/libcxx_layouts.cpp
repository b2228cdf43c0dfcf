// The classes of LLVM's libc++. Up to release 19 many members are wrapped in a __compressed_pair,
// and some were renamed when that went away, so both names are listed.
#include "debugger/naming/library_layouts.h"

namespace inspector {

const std::vector<Layout>& libcxx_layouts() {
  static const std::vector<Layout> layouts = {
      {"vector",
       {{"__begin_", Role::kVectorBegin},
        {"__end_", Role::kVectorEnd},
        {"__end_cap_", Role::kVectorCapacity},
        {"__cap_", Role::kVectorCapacity}}},
      {"deque",
       {{"__first_", Role::kDequeMap},
        {"__front_cap_", Role::kDequeMap},
        {"__begin_", Role::kIntoDequeMap},
        {"__end_", Role::kPastTheEnd},
        {"__end_cap_", Role::kPastTheEnd},
        {"__cap_", Role::kPastTheEnd},
        {"__back_cap_", Role::kPastTheEnd}}},
      {"__list_imp",
       {{"__next_", Role::kNode}, {"__prev_", Role::kOtherNode}},
       0,
       {{"prev", 0, Role::kOtherNode}, {"next", 8, Role::kNode}},
       16},
      {"__forward_list_base", {{"__next_", Role::kNode}}, 0, {{"next", 0, Role::kNode}}, 8},
      // A node's colour is one byte after its links, and a small element shares that word.
      {"__tree",
       {{"__left_", Role::kNode}, {"__begin_node_", Role::kOtherNode}},
       0,
       {{"left", 0, Role::kNode}, {"right", 8, Role::kNode}, {"parent", 16, Role::kOtherNode}},
       25},
      {"__hash_table",
       {{"__ptr_", Role::kBuckets}, {"__next_", Role::kNode}},
       0,
       {{"next", 0, Role::kNode}},
       16},
      {"unique_ptr", {{"__ptr_", Role::kUnique}}},
      {"shared_ptr", {{"__ptr_", Role::kSharedObject}, {"__cntrl_", Role::kControlBlock}}},
      {"weak_ptr", {{"__ptr_", Role::kWeak}, {"__cntrl_", Role::kWeak}}},
      {"exception_ptr", {{"__ptr_", Role::kThrown}}},
      {"coroutine_handle", {{"__handle_", Role::kFrame}}},
  };
  return layouts;
}

}  // namespace inspector
