// The classes of GCC's libstdc++.
#include "debugger/naming/library_layouts.h"

namespace inspector {

const std::vector<Layout>& libstdcxx_layouts() {
  static const std::vector<Layout> layouts = {
      {"_Vector_base",
       {{"_M_start", Role::kVectorBegin},
        {"_M_finish", Role::kVectorEnd},
        {"_M_end_of_storage", Role::kVectorCapacity}}},
      {"_Deque_base",
       {{"_M_map", Role::kDequeMap},
        {"_M_node", Role::kIntoDequeMap},
        {"_M_first", Role::kIntoDequeChunk},
        {"_M_cur", Role::kIntoDequeChunk},
        {"_M_last", Role::kPastTheEnd}}},
      {"_List_base",
       {{"_M_next", Role::kNode}, {"_M_prev", Role::kOtherNode}},
       0,
       {{"next", 0, Role::kNode}, {"prev", 8, Role::kOtherNode}},
       16},
      {"_Fwd_list_base", {{"_M_next", Role::kNode}}, 0, {{"next", 0, Role::kNode}}, 8},
      {"_Rb_tree",
       {{"_M_parent", Role::kNode}, {"_M_left", Role::kOtherNode}, {"_M_right", Role::kOtherNode}},
       1,
       {{"parent", 8, Role::kOtherNode}, {"left", 16, Role::kNode}, {"right", 24, Role::kNode}},
       32},
      {"_Hashtable",
       {{"_M_buckets", Role::kBuckets},
        {"_M_nxt", Role::kNode},
        {"_M_single_bucket", Role::kOtherNode}},
       1,
       {{"next", 0, Role::kNode}},
       8},
      {"unique_ptr", {{"_M_t", Role::kUnique}}},
      {"__shared_ptr", {{"_M_ptr", Role::kSharedObject}, {"_M_pi", Role::kControlBlock}}},
      {"__weak_ptr", {{"_M_ptr", Role::kWeak}, {"_M_pi", Role::kWeak}}},
      {"exception_ptr", {{"_M_exception_object", Role::kThrown}}},
      {"coroutine_handle", {{"_M_fr_ptr", Role::kFrame}}},
  };
  return layouts;
}

}  // namespace inspector
