// Which parts of a std::deque are in use. Its map points to chunks of elements, and both the map
// and the chunks keep stale words at their ends.
#pragma once

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "debugger/heap/memory_cache.h"
#include "debugger/naming/containers.h"

namespace inspector {

class Deques {
 public:
  Deques(Types& types, MemoryCache& memory) : types_(types), memory_(memory), states_(1) {}

  // Numbers the deque whose `core` is at `address`, and of which `link` is a member. Returns 0 if
  // its members make no sense together.
  std::uint32_t at(const Type& core, Link link, Address address);

  std::uint64_t size(std::uint32_t deque) const { return states_[deque].size; }
  AddressRange map(std::uint32_t deque) const { return states_[deque].map; }
  // Empty unless one of the deque's chunks starts there.
  AddressRange chunk(std::uint32_t deque, Address start);
  // The deque's index for the element at `place` in the chunk at `start`. If `start` is the map,
  // it is `place` itself. Nothing if that element or entry is not in use.
  std::optional<std::uint64_t> index(std::uint32_t deque, Address start, std::uint64_t place);

 private:
  struct State {
    AddressRange map;
    AddressRange entries;  // The part of the map whose chunks the deque owns.
    std::uint64_t element_bytes = 0;
    std::uint64_t per_chunk = 0;
    std::uint64_t skipped = 0;  // How many places there are in those chunks before the front.
    std::uint64_t size = 0;
    std::vector<std::pair<Address, std::uint64_t>> positions;  // Of the chunks, by address.
  };
  struct Offsets {
    std::optional<Field> gnu_map, llvm_map, start, size;
  };

  bool read_libstdcxx(Address map_slot, State& state);
  bool read_libcxx(const Offsets& offsets, Address address, State& state);
  std::optional<std::uint64_t> position(State& state, Address chunk);

  Types& types_;
  MemoryCache& memory_;
  std::unordered_map<const Type*, Offsets> offsets_;
  std::vector<State> states_;
  std::unordered_map<Address, std::uint32_t> by_address_;
};

}  // namespace inspector
