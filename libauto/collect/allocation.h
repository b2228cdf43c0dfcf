// Making and freeing blocks.
#pragma once

#include "libauto/collect/mutators.h"
#include "libauto/os/assertions.h"
#include "libauto/references/allocation_log.h"
#include "libauto/references/types.h"

namespace libauto {

// It lies in a frame that collections scan, so it has no padding for a stale pointer to last in.
struct Allocation {
  std::size_t size = 0;
  std::size_t alignment = format::kGranuleBytes;
  TypeId type_id;
  std::uint16_t bits = 0;  // Of the state: its type, and kRetained.
  bool clear = false;      // Matters only for large unscanned blocks: all others are zeroed.
  bool is_global = false;
  Address site = 0;  // The return address to log.
};
static_assert(std::has_unique_object_representations_v<Allocation>);

constexpr std::uint8_t type_bits(auto_memory_type_t type) {
  return type << format::kTypeShift & format::kTypeMask;
}

// Collects if one is due, and before it gives up and returns null. Those collections scan the
// caller's frames, and none below them.
[[gnu::visibility("hidden")]] void* allocate(Mutator& mutator,
                                             const Allocation& allocation) asm("libauto_allocate");

void* park_then_return(void* block);

// Takes no lock and makes no call, or else returns `slowly()`. Not for retained blocks.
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
  // run(bin_of(size_class_of(size), is_object, lane)), in the fewest instructions.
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

// The same while the allocation log is on, which it is throughout an audit. Null if the log is off,
// or if the block needs more than the next cell of a run.
[[gnu::always_inline]] inline void* allocate_and_log_quickly(const Zone& zone, std::size_t size,
                                                             auto_memory_type_t type,
                                                             TypeId type_id, Address caller) {
  Mutator* const mutator = find_mutator(zone);
  if (size - 1 >= format::kFastPathLimit || mutator == nullptr) return nullptr;
  const std::uint32_t site = current_site(caller);
  if (site == 0) return nullptr;
  Thread& thread = mutator->thread;
  Run& run =
      mutator->cache.run(bin_of(size_class_of(size), (type & AUTO_OBJECT) != 0, type_id.lane));
  begin_busy(thread, format::kAllocating);
  if (run.empty()) [[unlikely]] {
    end_busy(thread);  // allocate() parks if it must.
    return nullptr;
  }
  const Address block = run.cursor;
  std::uint8_t* const state = run.state;
  const unsigned bits = type_bits(type) | run.birth | format::kAnnotated;
  run.step();
  log_allocation(thread, {block, size, site, zone.number});
  annotation_of(state) = type_id.number | format::kHasSite;
  publish(*state, bits);
  if (end_busy(thread)) [[unlikely]]
    return park_then_return(pointer_to(block));
  return pointer_to(block);
}

// In a Busy section. The next cell of the bin, if that takes no new span, as an untyped block.
inline void* allocate_in_present_span(Mutator& mutator, unsigned bin) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  const Run& run = mutator.cache.run(bin);
  if ((run.empty() && !mutator.cache.advance(bin)) || run.common_type != 0) return nullptr;
  const Cell cell = mutator.cache.take(bin);
  publish(*cell.state, run.birth);
  return pointer_to(cell.address);
}

// In a Busy section. The caller runs the callbacks of the weak slots that referred to the block.
void free_cell(Zone& zone, const Cell& block, WeakCallbacks& callbacks);
// Ignores a non-block, and garbage.
void free_block(Mutator& mutator, Address block);

// In a Busy section, before a block's kRetained is set.
inline void expect_retained(Zone& zone, const Cell& block) {
  LIBAUTO_ASSERT(is_busy());
  set_flags(block.span(), kHasRetained);
  if (!peek(zone.has_retained_blocks)) poke(zone.has_retained_blocks, true);
}

}  // namespace libauto
