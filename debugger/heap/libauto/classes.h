// What the program has told the collector about its types: each zone's classes, by class word, with
// their layouts; and the types that blocks are annotated with, by number, with their scan rules.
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

// Where the pointers are in the blocks of one type.
struct ScanRule {
  Address procedure = 0;               // If this is not 0, only the program's code knows.
  std::vector<AddressRange> pointers;  // In bytes from the start of the block, or of each period.
  std::uint64_t period_bytes = 0;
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
  bool has_rules(std::uint32_t zone) const { return !rules_by_zone_[zone].empty(); }
  const ScanRule* rule(std::uint32_t zone, std::uint32_t type_number) const;
  // Where the cells' annotations are, which hold their types' numbers.
  Address annotations() const { return annotations_; }
  const RegisteredType* type(std::uint32_t number) const {
    return number < types_.size() && !types_[number].name.empty() ? &types_[number] : nullptr;
  }
  Address finalizer_of_type(std::uint32_t number) const {
    return number < finalizers_.size() ? finalizers_[number] : 0;
  }
  std::vector<std::string> names() const;

 private:
  std::vector<std::unordered_map<Address, Class>> by_zone_;
  std::vector<std::unordered_map<std::uint64_t, ScanRule>> rules_by_zone_;
  Address annotations_ = 0;
  std::vector<RegisteredType> types_;  // By number; one that is not in use has no name.
  std::vector<Address> finalizers_;    // Likewise.
};

}  // namespace inspector::auto_heap
