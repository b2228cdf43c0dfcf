// Turns the places that a collector scans (ranges, stacks, registers, single slots) into Roots.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/heap/memory_cache.h"

namespace inspector {

class RootFinder {
 public:
  // The block that a word keeps alive, or kNoBlock.
  using Resolve = std::function<BlockId(Address)>;

  RootFinder(const Target& target, std::vector<Root>& roots) : memory_(target), roots_(roots) {}

  // Each new root is a copy of `like` with its block, slot and value filled in.
  void add_range(AddressRange range, const Root& like, const Resolve& resolve);
  void add_value(Address slot, Address value, const Root& like, const Resolve& resolve);
  // The roots refer to the registers' names, which must outlive them.
  void add_registers(std::uint64_t os_id, std::span<const Register> registers,
                     const Resolve& resolve);

  // One blind spot for each kind of root that lay in memory which could not be read.
  std::vector<std::string> blind_spots() const;

 private:
  struct Gap {
    RootKind kind;
    AddressRange first;
    std::uint64_t thread;
    std::uint64_t count;
  };

  MemoryCache memory_;
  std::vector<Root>& roots_;
  std::vector<Gap> gaps_;
};

}  // namespace inspector
