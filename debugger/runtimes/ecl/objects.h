// The layouts of ECL's objects: its built-in types, and a program's structures and classes.
#pragma once

#include <array>
#include <map>

#include "debugger/runtimes/ecl/values.h"
#include "debugger/runtimes/runtime.h"

namespace inspector::ecl {

class Objects {
 public:
  Objects(Runtime& runtime, Values& values);

  const ObjectLayout* recognise(const RuntimeBlock& block);
  const ObjectLayout* recognise_pointer(Address value, const RuntimeBlock& block) const;
  std::string key(const ObjectLayout& layout, Address block, std::uint64_t offset);
  std::string caption(const ObjectLayout& layout, Address block);

 private:
  bool is_sound(Value object, const RuntimeBlock& block, const ObjectLayout& layout);
  const ObjectLayout* recognise_instance(Value instance);
  // `definitions` is the list of the slots that the instances have.
  const ObjectLayout* layout_of_instances(Value own_class, Value definitions);

  Runtime& runtime_;
  Values& values_;
  std::array<const ObjectLayout*, 256> by_type_{};
  std::map<std::pair<Value, Value>, const ObjectLayout*> by_class_;
  const ObjectLayout* cons_ = nullptr;
  const ObjectLayout* entries_ = nullptr;
};

}  // namespace inspector::ecl
