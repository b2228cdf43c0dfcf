// Making and freeing blocks.
#pragma once

#include "libauto/collect/mutators.h"
#include "libauto/os/assertions.h"
#include "libauto/references/allocation_log.h"
#include "libauto/references/types.h"

namespace libauto {

// A request for a block. It lies in a frame that collections scan, so it must have no padding: a
// stale pointer could survive there, and keep garbage alive.
struct Allocation {
  std::size_t size = 0;
  std::size_t alignment = format::kGranuleBytes;
  TypeId type_id;
  std::uint16_t bits = 0;  // The block's type and kRetained, as they go in its state.
  bool clear = false;      // Matters only for large unscanned blocks: all others are zeroed.
  bool is_global = false;
  Address site = 0;  // The return address to log.
};
static_assert(std::has_unique_object_representations_v<Allocation>);

constexpr std::uint8_t type_bits(auto_memory_type_t type) {
  return type << format::kTypeShift & format::kTypeMask;
}

constexpr std::uint8_t state_bits(auto_memory_type_t type, bool retained) {
  return type_bits(type) | (retained ? format::kRetained : 0);
}

// The slow path of allocation. It collects if a collection is due, and again before it gives up and
// returns null. Those collections scan the caller's frames, and none below them.
[[gnu::visibility("hidden")]] void* allocate(Mutator& mutator,
                                             const Allocation& allocation) asm("libauto_allocate");

void* park_then_return(void* block);

// The fast path of allocation, which takes no lock and makes no call. Where that is not enough, it
// returns `slowly()`. It cannot make retained blocks.
template <typename Slowly>
[[gnu::always_inline]] inline void* allocate_quickly(const Zone& zone, std::size_t size,
                                                     auto_memory_type_t type, TypeId type_id,
                                                     const Slowly& slowly) {
  Thread& thread = *this_thread;
  if (size - 1 >= peek(published.log_switch.fast_path_limit)) [[unlikely]]
    return slowly();
  if (recent_zone.zone != &zone) [[unlikely]] {
    Mutator* const mutator = find_mutator(zone);
    if (mutator == nullptr) return slowly();
    recent_zone = {&zone, &mutator->cache.run(0)};
  }
  // This finds run(bin_of(size_class_of(size), is_object, lane)) in the fewest instructions.
  static_assert(sizeof(Run) == 32 && AUTO_OBJECT == 2 && bin_of(1, true, 1) == 35);
  Address place = ((size - 1) & ~15UL) * 4 + (type & 2U) * 16UL + type_id.lane * 1024UL;
  keep_visible(place);
  place += address_of(recent_zone.runs);
  keep_visible(place);
  Run& run = *pointer_to<Run>(place);
  begin_busy(thread, format::kAllocating);
  const Address block = run.cursor;
  if (block == run.limit) [[unlikely]] {
    end_busy(thread);  // allocate() parks if it must.
    return slowly();
  }
  std::uint8_t* const state = run.state;
  unsigned bits = type_bits(type) | run.birth;
  const std::uint16_t common_type = run.common_type;
  run.step();
  if (type_id.number != common_type) [[unlikely]] {
    annotation_of(state) = type_id.number;
    bits |= format::kAnnotated;
  }
  publish(*state, bits);
  if (end_busy(thread)) [[unlikely]]
    return park_then_return(pointer_to(block));
  return pointer_to(block);
}

// The fast path for when the allocation log is on, as it is throughout an audit. Returns null if
// the log is off, or if the next cell of a run will not do.
//
// It is out of line, because its callers' frames are scanned when they go on to collect. Its
// variables would be holes in those frames, in which stale words keep garbage alive.
void* allocate_logged(const Zone& zone, std::size_t size, auto_memory_type_t type, TypeId type_id,
                      Address caller);

inline void count_as_freed(Mutator& mutator, const Cell& block) {
  mutator.unreported_bytes -= static_cast<std::int64_t>(block.bytes);
  mutator.unreported_freed_bytes += block.bytes;
  if (block.has(format::kRetained)) {
    mutator.unreported_retained_bytes -= static_cast<std::int64_t>(block.bytes);
  }
}

// In a Busy section. The caller runs the callbacks of the weak slots that referred to the block.
void free_cell(Zone& zone, const Cell& block, format::Ending ending, WeakCallbacks& callbacks);
// Does nothing if the address is not the start of a block, or if the block is garbage. `site` is
// the return address to log.
void free_block(Mutator& mutator, Address block, Address site);

// In a Busy section, before a block's kRetained is set.
inline void expect_retained(Zone& zone, const Cell& block) {
  LIBAUTO_ASSERT(is_busy());
  set_flags(block.span(), kHasRetained);
  if (!peek(zone.has_retained_blocks)) poke(zone.has_retained_blocks, true);
}

}  // namespace libauto
