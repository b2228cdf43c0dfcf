// The layouts of Guile's objects: its built-in types, and the records, classes, smobs and closures
// that a program has.
#pragma once

#include <map>
#include <unordered_map>

#include "debugger/runtimes/guile/images.h"
#include "debugger/runtimes/guile/values.h"
#include "debugger/runtimes/runtime.h"

namespace inspector::guile {

// Offsets in the C structure of a thread. Its lists of free cells are for 16 sizes each.
inline constexpr std::uint64_t kThreadFreeLists = 152, kThreadUnscannedFreeLists = 280;
inline constexpr std::uint64_t kFreeListCount = 16;

// libguile's table of the types that C code has defined.
struct SmobTypes {
  static constexpr std::uint64_t kEntryBytes = 64, kMost = 256;

  Address table = 0;
  std::uint64_t count = 0;
};

class Objects {
 public:
  Objects(Runtime& runtime, Values& values, Images& images, SmobTypes smobs);

  const ObjectLayout* recognise(const RuntimeBlock& block);
  bool accepts(const ObjectLayout& target, const RuntimeBlock& block) const;
  std::string key(const ObjectLayout& layout, Address block, std::uint64_t offset);
  std::string caption(const ObjectLayout& layout, Address block);

  const ObjectLayout& free_cell() const { return *free_cell_; }
  // The layout of the structs that have this vtable; null if it is no vtable.
  const ObjectLayout* layout_of_instances(Value vtable);

 private:
  void add_built_in_types();
  void add_tables();
  void add_smobs(SmobTypes smobs);
  const ObjectLayout* recognise_pair(const RuntimeBlock& block);
  const ObjectLayout* recognise_struct(const RuntimeBlock& block);
  const ObjectLayout* recognise_tagged(const RuntimeBlock& block, Tag tag);
  std::uint64_t bytes_needed(Value object, Tag tag, const ObjectLayout& layout);
  const ObjectLayout* layout_of_program(Value program);

  Runtime& runtime_;
  Values& values_;
  Images& images_;
  std::map<Tag, const ObjectLayout*> by_tag_;
  std::vector<const ObjectLayout*> smobs_;
  std::unordered_map<Value, const ObjectLayout*> by_vtable_;
  std::unordered_map<Address, const ObjectLayout*> by_code_;
  std::unordered_map<std::string, const ObjectLayout*> closures_;  // By name.
  const ObjectLayout* pair_ = nullptr;
  const ObjectLayout* continuation_ = nullptr;
  const ObjectLayout* bucket_ = nullptr;
  const ObjectLayout* entry_ = nullptr;
  const ObjectLayout* weak_entry_ = nullptr;
  const ObjectLayout* free_cell_ = nullptr;
};

}  // namespace inspector::guile
