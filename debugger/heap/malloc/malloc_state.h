// Finds malloc's main arena and parameters in the C library's data. Both are static variables, and
// a stripped library has no symbols for them, so they are recognised by their contents.
#pragma once

#include <vector>

#include "debugger/heap/malloc/glibc_layout.h"
#include "debugger/target/target.h"

namespace inspector::glibc {

// A copy of a piece of the C library's writable data.
struct LibraryData {
  Address begin = 0;
  std::vector<std::uint64_t> words;
};

std::vector<LibraryData> read_library_data(const Target& target,
                                           const std::vector<AddressRange>& ranges);
bool has_word(const std::vector<LibraryData>& data, std::uint64_t word);

struct MallocState {
  Address main_arena = 0;
  ArenaLayout layout{};
  Parameters parameters{};
};

// Throws Unreadable unless exactly one place looks like each.
MallocState find_malloc_state(const Target& target, const std::vector<LibraryData>& data);

// The address by which chunks refer to a bin.
Address bin_address(Address arena, ArenaLayout layout, std::size_t bin);

}  // namespace inspector::glibc
