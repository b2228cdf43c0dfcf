// Work on a span's states, sixteen at a time. A span's slice of the table is a multiple of sixteen
// long and zero past its cells, so reading a little further is safe.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "libauto/heap/cell.h"
#include "libauto/os/x86_64/vectors.h"

namespace libauto {

struct Relabelling {
  Life from;
  Life to;  // kFree clears the whole state.
};

struct Tally {
  std::size_t first = 0;   // Cells that matched the first relabelling.
  std::size_t second = 0;  // Cells that matched the second.
  std::size_t used = 0;    // Cells that are not free afterwards.
};

// Whether other threads may be writing the states of cells that do not match.
enum class Neighbours { kQuiet, kBusy };

Tally relabel(PageNumber span, Relabelling first, Relabelling second, Neighbours neighbours);
std::size_t count_used_cells(PageNumber span);
// `type` is a memory type, as it lies in a state.
bool has_cell_of_type(PageNumber span, std::uint8_t type);

namespace state_group {

inline constexpr unsigned kWholeGroup = (1U << kVectorBytes) - 1;

inline ByteVector is_zero(ByteVector bytes) { return match_bytes(bytes, repeat_byte(0)); }

inline std::size_t next_cell(const std::uint8_t* states, std::size_t index, std::size_t count,
                             unsigned invert) {
  unsigned wanted = kWholeGroup << index % kVectorBytes;
  for (index = round_down(index, kVectorBytes); index < count;
       index += kVectorBytes, wanted = kWholeGroup) {
    const unsigned found = (bits_of(is_zero(load_bytes(states + index))) ^ invert) & wanted;
    if (found != 0) return std::min(index + std::countr_zero(found), count);
  }
  return count;
}

}  // namespace state_group

// The index of the first cell from `index` on that is free, or in use; `count` if there is none.
inline std::size_t next_free_cell(const std::uint8_t* states, std::size_t index,
                                  std::size_t count) {
  return state_group::next_cell(states, index, count, 0);
}
inline std::size_t next_used_cell(const std::uint8_t* states, std::size_t index,
                                  std::size_t count) {
  return state_group::next_cell(states, index, count, state_group::kWholeGroup);
}

// Called for cells that the two searches above have found free. Pairs with the stores in
// Space::make_free() and FreedCells::give_back(): the thread that freed a cell has then finished
// with it. The searches' vector loads have given that order already, but TSan does not know it.
inline void acquire_states([[maybe_unused]] const std::uint8_t* states,
                           [[maybe_unused]] std::size_t index, [[maybe_unused]] std::size_t end) {
#ifdef LIBAUTO_UNDER_TSAN
  for (; index < end; ++index) load(states[index]);
#endif
}

inline constexpr int kPoisonByte = 0x55;
void poison_cells(PageNumber span, Life first, Life second);

}  // namespace libauto
