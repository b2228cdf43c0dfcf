// The releases of Boehm GC whose layout is confirmed, and the numbers that describe each. What
// varies between builds of one release is a list of candidates, which Library tries and checks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace inspector::boehm {

struct Release {
  unsigned major = 0;
  unsigned minor = 0;
  // Otherwise the marker's state and most tables are in variables of their own.
  bool has_all_in_arrays = true;

  // Indexes of words at the start of GC_arrays.
  struct {
    std::size_t heap_bytes;
    std::size_t allocated_before_collection;
    std::size_t allocated_since_collection;
    std::size_t free_headers;
    std::size_t mark_stack;
    std::size_t mark_stack_limit;
    std::size_t scanned_in_use;
    std::size_t unscanned_in_use;
    std::size_t end_of_marker_state;  // The marker's state is somewhere before this word.
  } words;

  std::array<std::uint64_t, 3> kind_record_bytes;
  std::array<std::uint64_t, 3> exclusion_capacities;
};

// Oldest first.
inline constexpr Release kReleases[] = {
    {.major = 8,
     .minor = 0,
     .has_all_in_arrays = false,
     .words = {.heap_bytes = 0,
               .allocated_before_collection = 7,
               .allocated_since_collection = 8,
               .mark_stack = 15,
               .mark_stack_limit = 16,
               .scanned_in_use = 18,
               .unscanned_in_use = 19},
     .kind_record_bytes = {32, 40, 48},
     .exclusion_capacities = {512, 2048, 128}},
    {.major = 8,
     .minor = 2,
     .words = {.heap_bytes = 0,
               .allocated_before_collection = 6,
               .allocated_since_collection = 8,
               .free_headers = 16,
               .mark_stack = 18,
               .mark_stack_limit = 19,
               .scanned_in_use = 21,
               .unscanned_in_use = 22,
               .end_of_marker_state = 34},
     .kind_record_bytes = {32, 40, 48},
     .exclusion_capacities = {512, 2048, 128}},
};

}  // namespace inspector::boehm
