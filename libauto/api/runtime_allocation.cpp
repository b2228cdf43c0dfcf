// Private entry points: how a language's runtime makes and frees blocks.
#include "libauto/api/runtime_support.h"
#include "libauto/collect/allocation.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/watches.h"
#include "libauto/os/assertions.h"

using namespace libauto;

namespace {

bool is_retained(auto_memory_type_t type) { return (type & AUTO_RETAINED_BLOCK_TYPE) != 0; }

// These types keep out of the first lane, so that they leave the spans there without a common type.
TypeId type_id_of(std::uint16_t number) {
  return {number, static_cast<std::uint16_t>(number != 0 ? 1 + number % (kLaneCount - 1) : 0)};
}

// Whether a new block needs nothing but its cell and its state.
bool are_births_simple(const Zone& zone) {
  return peek(published.log_switch.depth) == 0 && !zone.has_barriers() &&
         !zone.has(format::kStress);
}

[[gnu::noinline]] void* allocate_slowly(Zone& zone, std::size_t size, auto_memory_type_t type,
                                        const void* site) {
  if (!is_retained(type)) {
    if (void* block = allocate_logged(zone, size, type, {}, address_of(site))) return block;
  }
  return allocate(
      mutator_for(zone),
      {.size = size, .bits = state_bits(type, is_retained(type)), .site = address_of(site)});
}

// Takes a cell that the thread has freed, or else the next one of a run. Unlike allocate_quickly(),
// it can make retained blocks, and small ones of any size.
[[gnu::noinline]] void* allocate_from_cache(Zone& zone, std::size_t size, auto_memory_type_t type,
                                            const void* site) {
  Mutator* const mutator = find_mutator(zone);
  if (mutator == nullptr || size > format::kLargestCellBytes || !are_births_simple(zone) ||
      (type & AUTO_OBJECT) != 0) [[unlikely]] {
    return allocate_slowly(zone, size, type, site);
  }
  const unsigned size_class = size_class_of(size);
  begin_busy(mutator->thread, format::kAllocating);
  Cell cell;
  if (mutator->freed_cells.has(size_class)) {
    cell = mutator->freed_cells.take(size_class);
    mutator->unreported_bytes += static_cast<std::int64_t>(cell.bytes);
  } else {
    mutator->thread.freed_size_classes &= ~(std::uint64_t{1} << size_class);
    const unsigned bin = bin_of(size_class, false);
    if (const Run& run = mutator->cache.run(bin); run.empty() || run.common_type != 0) {
      end_busy(mutator->thread);  // allocate() parks if it must.
      return allocate_slowly(zone, size, type, site);
    }
    cell = mutator->cache.take(bin);
  }
  if (is_retained(type)) {
    expect_retained(zone, cell);
    mutator->unreported_retained_bytes += static_cast<std::int64_t>(cell.bytes);
  }
  publish(*cell.state, state_bits(type, is_retained(type)) | mutator->cache.birth());
  if (end_busy(mutator->thread)) [[unlikely]]
    return park_then_return(pointer_to(cell.address));
  return pointer_to(cell.address);
}

// In a Busy section. False if there is more to freeing this block than changing its state.
[[gnu::always_inline]] inline bool keep_for_reuse(Mutator& mutator, Address address) {
  const Zone& zone = mutator.zone;
  const Cell cell = CellFinder(zone.number).at(address);
  if (!cell || cell.address != address || cell.bytes > format::kLargestCellBytes ||
      zone.is_marking())
    return false;
  const SpanRecord& span = cell.span();
  // The load pairs with the publish in Space::sweep(), which has then finished with the states.
  if (load(span.swept_epoch) != zone.epoch) [[unlikely]] {
    // Sweeping this span now lets the next frees in it take the fast path.
    mutator.zone.space.sweep_early(cell.first_page);
    return false;
  }
  if (has_flag(span, kHasAttachments) || span.common_type != 0 ||
      (cell.life() != format::kYoung && cell.life() != zone.marked_life)) {
    return false;
  }
  count_as_freed(mutator, cell);
  mutator.freed_cells.add(cell);
  mutator.thread.freed_size_classes |= std::uint64_t{1} << size_class_of(cell.bytes);
  if (mutator.freed_cells.is_full()) [[unlikely]] {
    mutator.freed_cells.give_back(mutator.zone.space);
  }
  return true;
}

// Makes blocks of the cells that are left in the bin's present span, and links them on from `last`.
void extend_list(Mutator& mutator, unsigned bin, std::uint8_t bits, Address last,
                 std::size_t most) {
  const Busy busy(mutator.thread, format::kAllocating);
  Run& run = mutator.cache.run(bin);
  while (most > 0 && (!run.empty() || mutator.cache.advance(bin)) && run.common_type == 0) {
    // We work on a copy, which the compiler can keep in registers.
    Run rest = run;
    for (; most > 0 && !rest.empty(); --most) rest.step();
    compiler_fence();
    std::memset(run.state, bits | run.birth, rest.state - run.state);
    // The links come last. A concurrent marker would pass over one that leads to a free cell, and
    // would not look at it again.
    compiler_fence();
    for (Address block = run.cursor; block != rest.cursor; block += rest.cell_bytes) {
      *pointer_to<Address>(std::exchange(last, block)) = block;
    }
    run = rest;
  }
}

}  // namespace

void* auto_private_allocate(auto_zone_t* handle, size_t size, auto_memory_type_t memory_type,
                            const void* site) {
  Zone& zone = zone_of(handle);
  const auto otherwise = [&] { return allocate_from_cache(zone, size, memory_type, site); };
  // This is the size class, for the sizes that allocate_quickly() takes.
  const std::size_t granules = (size - 1) / format::kGranuleBytes;
  const bool may_reuse = (peek(this_thread->freed_size_classes) >> granules % 64 & 1) != 0;
  if (is_retained(memory_type) || may_reuse) return otherwise();
  return allocate_quickly(zone, size, memory_type, {}, otherwise);
}

void* auto_private_allocate_typed(auto_zone_t* handle, size_t size, size_t alignment,
                                  auto_memory_type_t memory_type, uint16_t type, const void* site) {
  Zone& zone = zone_of(handle);
  const auto slowly = [&] {
    return allocate(mutator_for(zone), {.size = size,
                                        .alignment = alignment,
                                        .type_id = type_id_of(type),
                                        .bits = state_bits(memory_type, is_retained(memory_type)),
                                        .clear = true,
                                        .site = address_of(site)});
  };
  if (is_retained(memory_type) || alignment > format::kGranuleBytes) return slowly();
  return allocate_quickly(zone, size, memory_type, type_id_of(type), slowly);
}

void auto_private_allocate_list(auto_zone_t* handle, size_t size, auto_memory_type_t memory_type,
                                uint16_t type, size_t most, void** list, const void* site) {
  Zone& zone = zone_of(handle);
  LIBAUTO_ASSERT(!zone.has_barriers());
  const bool is_quick = are_births_simple(zone) && type == 0 && !is_retained(memory_type) &&
                        size <= format::kLargestCellBytes;
  *list = nullptr;
  // A collection may come at each allocation, and must find the whole list by way of `*list`.
  // So if it might not follow a block's first word, this loop makes only one block.
  const bool are_links_followed = (type_bits(memory_type) & format::kTypeMask) == 0;
  for (std::size_t left = is_quick || !are_links_followed ? 1 : std::max<std::size_t>(most, 1);
       left > 0; --left) {
    void* block = type == 0 ? auto_private_allocate(handle, size, memory_type, site)
                            : auto_private_allocate_typed(handle, size, format::kGranuleBytes,
                                                          memory_type, type, site);
    if (block == nullptr) return;
    write_word(address_of(block), address_of(*list));
    write_word(address_of(list), address_of(block));
  }
  if (!is_quick || most <= 1) return;
  extend_list(mutator_for(zone), bin_of(size_class_of(size), false), type_bits(memory_type),
              address_of(*list), most - 1);
}

void auto_private_free(auto_zone_t* handle, void* block, const void* site) {
  Zone& zone = zone_of(handle);
  Mutator* const mutator = find_mutator(zone);
  if (mutator != nullptr && zone.has(format::kRecycles) && all_watches() == 0) [[likely]] {
    Thread& thread = mutator->thread;
    begin_busy(thread, format::kAllocating);
    const bool is_kept = keep_for_reuse(*mutator, address_of(block));
    if (end_busy(thread)) [[unlikely]]
      park_after_busy();
    if (is_kept) return;
  }
  free_block(mutator_for(zone), address_of(block), address_of(site));
}

uint16_t auto_private_type_of(auto_zone_t* zone, const void* block) {
  const Cell cell = find_block(zone_of(zone), address_of(block));
  return cell ? type_number_of(cell) : 0;
}

bool auto_private_is_in_span(auto_zone_t* zone, const void* pointer) {
  return zone_number_at(address_of(pointer)) == zone_of(zone).number;
}

void auto_private_log_allocations() {
  if (peek(published.log_switch.depth) == 0) set_log_depth(1);
}
