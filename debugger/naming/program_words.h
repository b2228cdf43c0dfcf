// The places outside the heap and outside malloc memory where a program keeps pointers.
#pragma once

#include <functional>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/symbols/symbols.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {

// Calls visit(place) for each word of the modules' data, and of each thread's storage, live stack
// and registers, whether or not the collector scans it. `place.block` is not set. The collector's
// own data and threads are left out: they know the address of every root, but own none.
void for_each_program_word(const Target& target, const Symbols& symbols, const Heap& heap,
                           const std::function<void(const Root& place)>& visit);

// The writable memory that is not the collector's, a module's or a stack: malloc's, and whatever
// the program has mapped itself.
class DynamicMemory {
 public:
  DynamicMemory(const Target& target, const Symbols& symbols, const Heap& heap);

  const std::vector<AddressRange>& ranges() const { return ranges_; }  // In order.
  // Most words are numbers or point to blocks, and many in a row fall into the same gap.
  bool contains(Address value) {
    // The two tests are added up, because a branch on either would often be mispredicted.
    const int passed = static_cast<int>(value - bounds_.begin < bounds_.size()) +
                       static_cast<int>(value - last_gap_.begin >= last_gap_.size());
    return passed == 2 && (last_range_.contains(value) || search(value));
  }

 private:
  bool search(Address value);

  std::vector<AddressRange> ranges_;
  AddressRange bounds_;  // From the first range to the end of the last.
  AddressRange last_gap_;
  AddressRange last_range_;
};

}  // namespace inspector
