// What the program has told the collector about its types: each zone's classes, by class word, with
// their layouts; and the types that blocks are annotated with, by number.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/heap/libauto/collector.h"

namespace inspector::auto_heap {

// In bytes from a block's start. The block may be shorter than its layout.
struct Layout {
  std::vector<AddressRange> pointers;
  std::uint64_t tail = 0;  // From here on, words are scanned conservatively.
};

struct Class {
  std::string name;
  std::optional<Layout> layout;
};

class Classes {
 public:
  Classes(Collector& collector, Progress& progress);

  bool has_classes(std::uint32_t zone) const { return !by_zone_[zone].empty(); }
  const Class* find(std::uint32_t zone, Address class_word) const;
  const RegisteredType* type(std::uint32_t number) const;
  Address finalizer_of_type(std::uint32_t number) const {
    return number < finalizers_.size() ? finalizers_[number] : 0;
  }
  std::vector<std::string> names() const;

 private:
  std::vector<std::unordered_map<Address, Class>> by_zone_;
  std::vector<RegisteredType> types_;  // By number; one that is not in use has no name.
  std::vector<Address> finalizers_;    // Likewise.
};

}  // namespace inspector::auto_heap
