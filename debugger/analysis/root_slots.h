// Chooses among the slots outside the heap that keep blocks alive.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "debugger/heap/heap.h"

namespace inspector {

// Whether a slot's value is in a block of this zone. Without a zone, every value passes.
bool is_in_zone(const Heap& heap, Address value, std::optional<std::uint32_t> zone);

// The addresses of all such slots.
std::unordered_set<Address> root_slots(const Heap& heap);

struct GlobalSlots {
  Registrations registered;
  std::vector<Root> scanned;  // The other words of global data that keep a block alive.
};

GlobalSlots find_global_slots(const Heap& heap, std::optional<std::uint32_t> zone);

}  // namespace inspector
