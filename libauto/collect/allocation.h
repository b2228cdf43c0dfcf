// Making and freeing blocks.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

struct Allocation {
  std::size_t size = 0;
  std::uint8_t bits = 0;  // Of the state: its type, and kRetained.
  std::size_t alignment = format::kGranuleBytes;
  std::uint16_t type_number = 0;
  bool clear = false;  // Matters only for large unscanned blocks: all others are zeroed.
  bool is_global = false;
  Address site = 0;  // The return address to log.
};

constexpr std::uint8_t type_bits(auto_memory_type_t type) {
  return type << format::kTypeShift & format::kTypeMask;
}

// Collects if one is due, and before it gives up and returns null.
void* allocate(Mutator& mutator, const Allocation& allocation);

void* park_then_return(void* block);

// Takes no lock and makes no call, or else returns `slowly()`. Not for retained blocks.
template <typename Slowly>
[[gnu::always_inline]] inline void* allocate_quickly(const Zone& zone, std::size_t size,
                                                     std::uint8_t bits, std::uint16_t type_number,
                                                     const Slowly& slowly) {
  Thread& thread = *this_thread;
  Mutator* const mutator = thread.mutators[zone.number];
  if (size >= peek(published.log_switch.fast_path_limit) || mutator == nullptr) [[unlikely]] {
    return slowly();
  }
  Run& run = mutator->cache.run(kFastBins[(size + 15) / 16] + ((bits & format::kObject) != 0));
  begin_busy(thread, format::kAllocating);
  if (run.empty()) [[unlikely]] {
    end_busy(thread);  // allocate() parks if it must.
    return slowly();
  }
  const Cell cell = run.take();
  if (type_number != 0) {
    annotation_of(cell.state) = type_number;
    bits |= format::kAnnotated;
  }
  publish(*cell.state, bits | mutator->birth);
  if (end_busy(thread)) [[unlikely]]
    return park_then_return(pointer_to(cell.address));
  return pointer_to(cell.address);
}

// In a Busy section. The caller runs the callbacks of the weak slots that referred to the block.
void free_cell(Zone& zone, const Cell& block, WeakCallbacks& callbacks);
// Ignores a non-block, and garbage.
void free_block(Mutator& mutator, Address block);

// In a Busy section, before a block's kRetained is set.
inline void expect_retained(Zone& zone, const Cell& block) {
  set_flags(block.span(), kHasRetained);
  if (!peek(zone.has_retained_blocks)) poke(zone.has_retained_blocks, true);
}

}  // namespace libauto
