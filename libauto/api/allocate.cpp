// Entry points: making, copying and freeing blocks.
#include <bit>
#include <cstring>

#include "libauto/api/caller.h"
#include "libauto/collect/allocation.h"
#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
#include "libauto/heap/cards.h"
#include "libauto/os/log.h"
#include "libauto/os/malloc_memory.h"
#include "libauto/os/modules.h"
#include "libauto/references/types.h"
#include "libauto/threads/thread_roots.h"

using namespace libauto;

namespace {

// These two keep the making of an Allocation out of the fast paths.
[[gnu::noinline]] void* allocate_object(Zone& zone, std::size_t size, auto_memory_type_t type,
                                        bool retained, bool clear, Address site) {
  if (void* block = retained ? nullptr : allocate_logged(zone, size, type, {}, site)) {
    return block;
  }
  return allocate(mutator_for(zone, true),
                  {.size = size, .bits = state_bits(type, retained), .clear = clear, .site = site});
}

[[gnu::noinline]] void* allocate_typed(Zone& zone, std::size_t size, std::size_t alignment,
                                       auto_memory_type_t memory_type, auto_type_t* type,
                                       Address site) {
  if (!std::has_single_bit(alignment) || alignment > kPageBytes) return nullptr;
  if (const TypeId id = id_of(type); id.number != 0 && alignment <= format::kGranuleBytes) {
    if (void* block = allocate_logged(zone, size, memory_type, id, site)) return block;
  }
  return allocate(mutator_for(zone), {.size = size,
                                      .alignment = alignment,
                                      .type_id = identify(type, size),
                                      .bits = type_bits(memory_type),
                                      .clear = true,
                                      .site = site});
}

// A new block of the same type, with as much of the old one's contents as fits.
void* duplicate(Mutator& mutator, Cell block, std::size_t size, bool retained, Address site) {
  const std::uint8_t type = peek(*block.state) & format::kTypeMask;
  void* copy = allocate(mutator, {.size = size,
                                  .type_id = {type_number_of(block)},
                                  .bits = static_cast<std::uint8_t>(type | state_bits(0, retained)),
                                  .site = site});
  if (copy == nullptr) return nullptr;
  auto_zone_write_barrier_memmove(mutator.zone.handle(), copy, pointer_to(block.address),
                                  std::min(size, block.bytes));
  return copy;
}

}  // namespace

void* auto_zone_allocate_object(auto_zone_t* handle, size_t size, auto_memory_type_t type,
                                boolean_t retained, boolean_t clear) {
  Zone& zone = zone_of(handle);
  if (retained != 0) [[unlikely]]
    return allocate_object(zone, size, type, true, clear != 0, CALLER);
  return allocate_quickly(
      zone, size, type, {}, [&]() __attribute__((always_inline)) {
        return allocate_object(zone, size, type, false, clear != 0, CALLER);
      });
}

void* auto_zone_allocate_typed(auto_zone_t* handle, size_t size, size_t alignment,
                               auto_memory_type_t memory_type, auto_type_t* type) {
  Zone& zone = zone_of(handle);
  const TypeId id = id_of(type);
  const bool fits_granule = ((alignment - 1) & (alignment | ~15UL)) == 0;
  if (id.number == 0 || !fits_granule) [[unlikely]] {
    return allocate_typed(zone, size, alignment, memory_type, type, CALLER);
  }
  return allocate_quickly(
      zone, size, memory_type, id, [&]() __attribute__((always_inline)) {
        return allocate_typed(zone, size, format::kGranuleBytes, memory_type, type, CALLER);
      });
}

void* auto_zone_allocate_unbarriered(auto_zone_t* handle, size_t size, size_t alignment,
                                     auto_memory_type_t memory_type, auto_type_t* type,
                                     boolean_t retained) {
  if (type == nullptr || !std::has_single_bit(alignment) || alignment > kPageBytes) return nullptr;
  Zone& zone = zone_of(handle);
  Mutator& mutator = mutator_for(zone);
  const TypeId id = identify(type, size);
  if (zone.has_barriers()) {
    set_unbarriered(id);
    end_local_blocks(mutator);
  }
  void* block = allocate(mutator, {.size = size,
                                   .alignment = alignment,
                                   .type_id = id,
                                   .bits = state_bits(memory_type, retained != 0),
                                   .clear = true,
                                   .site = CALLER});
  if (block == nullptr || !zone.has_barriers()) return block;
  // A pause may have come since the block was made, but nothing is stored in it yet.
  const Busy busy(mutator.thread, format::kInBarrier);
  poke(zone.has_unbarriered_blocks, true);
  dirty_cards(find_block(zone, address_of(block)).range());
  return block;
}

unsigned auto_zone_batch_allocate(auto_zone_t* zone, size_t size, auto_memory_type_t type,
                                  boolean_t retained, boolean_t /*clear*/, void** results,
                                  unsigned count) {
  if (size > format::kLargestCellBytes || results == nullptr) return 0;
  Mutator& mutator = mutator_for(zone_of(zone), true);
  const Allocation allocation{
      .size = size, .bits = state_bits(type, retained != 0), .is_global = true, .site = CALLER};
  for (unsigned made = 0; made < count; ++made) {
    void* block = allocate(mutator, allocation);
    if (block == nullptr) return made;
    auto_zone_set_write_barrier(zone, &results[made], block);
  }
  return count;
}

void* auto_zone_create_copy(auto_zone_t* zone, void* original) {
  Mutator& mutator = mutator_for(zone_of(zone), true);
  const Address address = address_of(original);
  if (const Cell block = find_block_start(mutator.zone, address)) {
    if (!block.has(format::kObject)) {
      return duplicate(mutator, block, block.bytes, auto_zone_retain_count(zone, original) == 1,
                       CALLER);
    }
    auto_error(zone, "auto_zone_create_copy cannot copy an object", original);
    return nullptr;
  }
  // No pointer into these places came from malloc, even if the words before it look like a chunk's
  // header.
  const bool is_ours = address - published.arena.reservation < published.arena.reservation_bytes;
  if (is_ours || is_in_module(address) || is_in_own_stack(mutator.thread, address)) return nullptr;
  const std::size_t size = malloc_bytes_at(address);
  if (size == 0) return nullptr;
  void* copy = allocate(mutator, {.size = size, .bits = format::kUnscanned, .site = CALLER});
  return copy != nullptr ? std::memcpy(copy, original, size) : nullptr;
}

void* auto_zone_malloc(auto_zone_t* zone, size_t size) {
  return allocate_object(zone_of(zone), size, AUTO_MEMORY_UNSCANNED, true, false, CALLER);
}

void* auto_zone_realloc(auto_zone_t* zone, void* original, size_t size) {
  if (original == nullptr) {
    return allocate_object(zone_of(zone), size, AUTO_MEMORY_UNSCANNED, true, false, CALLER);
  }
  Mutator& mutator = mutator_for(zone_of(zone), true);
  const Cell block = find_block_start(mutator.zone, address_of(original));
  if (!block) {
    auto_error(zone, "auto_zone_realloc was given no block of this zone", original);
    return nullptr;
  }
  if (size <= block.bytes && (size > block.bytes / 2 || block.bytes == format::kGranuleBytes)) {
    // Pointers in the part that was cut off must not keep anything alive.
    if (!block.has(format::kUnscanned)) {
      std::memset(static_cast<char*>(original) + size, 0, block.bytes - size);
    }
    return original;
  }
  const unsigned count = auto_zone_retain_count(zone, original);
  void* copy = duplicate(mutator, block, size, count != 0, CALLER);
  if (copy != nullptr && count != 0) auto_zone_release(zone, original);
  return copy;
}

void auto_zone_free(auto_zone_t* zone, void* block) {
  if (block == nullptr) return;
  Mutator& mutator = mutator_for(zone_of(zone));
  if (!find_block_start(mutator.zone, address_of(block))) {
    return auto_error(zone, "auto_zone_free was given no block of this zone", block);
  }
  if (const unsigned count = auto_zone_retain_count(zone, block); count != 1) {
    return log_line("auto_zone_free: block %p has a retain count of %u, not 1: not freed", block,
                    count);
  }
  free_block(mutator, address_of(block), CALLER);
}
