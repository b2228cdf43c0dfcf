// Work on a span's states, sixteen at a time. A span's slice of the table is a multiple of sixteen
// long and zero past its cells, so reading a little further is safe.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libauto/heap/cell.h"

namespace libauto {

struct Relabelling {
  Life from;
  Life to;  // kFree clears the whole state.
};

struct Tally {
  std::size_t first = 0;   // Cells that matched the first relabelling.
  std::size_t second = 0;  // And the second.
  std::size_t used = 0;    // Cells that are not free afterwards.
};

// Whether other threads may be writing the states of cells that do not match.
enum class Neighbours { kQuiet, kBusy };

Tally relabel(PageNumber span, Relabelling first, Relabelling second, Neighbours neighbours);
std::size_t count_used_cells(PageNumber span);

// The index of the first cell from `index` on that is free, or in use; `count` if there is none.
std::size_t next_free_cell(const std::uint8_t* states, std::size_t index, std::size_t count);
std::size_t next_used_cell(const std::uint8_t* states, std::size_t index, std::size_t count);

inline constexpr int kPoisonByte = 0x55;
void poison_cells(PageNumber span, Life first, Life second);

}  // namespace libauto
