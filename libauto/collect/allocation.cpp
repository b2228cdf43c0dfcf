#include "libauto/collect/allocation.h"

#include <cerrno>
#include <cstring>

#include "libauto/collect/local_collector.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/watches.h"
#include "libauto/heap/cards.h"
#include "libauto/os/assertions.h"
#include "libauto/os/log.h"
#include "libauto/os/x86_64/entry_points.h"
#include "libauto/references/allocation_log.h"

namespace libauto {
namespace {

// The registers of the program's call to allocate. We may freeze the thread's roots at these only
// while we hold no new block, since nothing would then keep that block alive.
using Caller = format::SavedRegisters;

// A finalizer may be waiting for a lock that the allocating thread holds.
constexpr Nanoseconds kPatienceWhenFull = 10 * kSecond;
constexpr int kMostCollectionsWhenFull = 64;

// A cell becomes a block when its state is written. That store comes last and releases, here and in
// the fast paths, so an inspector or a lookup in is_dead() never finds a block that is half made.
[[gnu::always_inline]] inline void give_birth(Mutator& mutator, const Cell& cell,
                                              const Allocation& allocation, std::uint32_t site,
                                              std::uint8_t state) {
  if (site != 0) {
    log_allocation(mutator.thread, {cell.address, allocation.size, site, mutator.zone.number});
  }
  const std::uint16_t annotation = allocation.type_id.number | (site != 0 ? format::kHasSite : 0);
  if (annotation != cell.span().common_type) {
    annotation_of(cell.state) = annotation;
    state |= format::kAnnotated;
  }
  if ((state & format::kRetained) != 0) expect_retained(mutator.zone, cell);
  publish(*cell.state, state);
}

// Collects a fixed number of allocations apart, or more for a larger heap.
//
// A wider collection hides the missed barrier that a narrower one would trip over: any pause makes
// all local blocks global, and a full collection needs no cards. So each round starts with the
// narrowest kind, and only some rounds go on to the wider ones.
[[gnu::noinline]] void stress(Mutator& mutator, const Caller* caller) {
  Zone& zone = mutator.zone;
  const std::size_t interval = zone.settings.stress_interval > 1
                                   ? zone.settings.stress_interval
                                   : std::bit_ceil(64 + peek(zone.marked_bytes) / 1024);
  if (++mutator.stress_count % interval != 0) return;
  const Frozen frozen(caller);
  const bool has_local_blocks = mutator.cache.birth() == format::kLocal;
  if (has_local_blocks) collect_locally(mutator, LocalCollection::kAutomatic);
  const std::size_t round = mutator.stress_count / interval % 8;
  if (zone.scheduler.is_collecting() || (has_local_blocks && round % 3 != 1)) return;
  // The program then runs between the steps, even if it has only one thread.
  if (zone.always_tracks_pages()) return zone.scheduler.take_next_step();
  zone.scheduler.collect_and_wait(Request::kGenerational, 0);
  if (!zone.has_barriers()) return;  // Such a zone has only full collections, so that was one.
  if (round == 4) zone.scheduler.collect_and_wait(Request::kFullInOnePause, 0);
  if (round == 7) zone.scheduler.enqueue(Request::kFull, true);
}

// A thread that makes objects quickly cannot be filling much other memory for each, so it may make
// more of them before it comes here again.
void pace_objects(Mutator& mutator, Nanoseconds time) {
  const bool was_slow = time - std::exchange(mutator.last_paced, time) > kMillisecond;
  const std::size_t most = mutator.zone.policy.outside.most_objects_unreported();
  std::size_t& count = mutator.cache.objects_at_a_time;
  count = std::clamp<std::size_t>(was_slow ? count / 4 : count * 2, 1, most);
}

void collect_if_due(Mutator& mutator, const Allocation& allocation, const Caller* caller) {
  Zone& zone = mutator.zone;
  const bool is_object = (allocation.bits & format::kObject) != 0;
  if (is_object || zone.policy.watches_process()) {
    const Nanoseconds time = now();
    if (is_object) pace_objects(mutator, time);
    zone.policy.look_at_process(time, is_object);
  }
  if (mutator.nursery.is_due(zone.policy.local_share_bytes())) {
    const Frozen frozen(caller);
    collect_locally(mutator, LocalCollection::kAutomatic);
  }
  report_to_policy(mutator);
  reopen_barrier_window_after_tracing();
  if (zone.scheduler.is_due()) {
    const Frozen frozen(caller);
    zone.scheduler.catch_up();
  }
}

unsigned bin_for(const Allocation& allocation) {
  unsigned size_class = size_class_of(allocation.size);
  while ((kSizeClasses[size_class].cell_bytes & (allocation.alignment - 1)) != 0) ++size_class;
  return bin_of(size_class, (allocation.bits & format::kObject) != 0, allocation.type_id.lane);
}

enum class Refill { kNo, kYes };

[[gnu::always_inline]] inline void* try_small(Mutator& mutator, const Allocation& allocation,
                                              std::uint32_t site, Refill refill) {
  const unsigned bin = bin_for(allocation);
  const Busy busy(mutator.thread, format::kAllocating);
  Run& run = mutator.cache.run(bin);
  const bool must_report_objects =
      holds_objects(bin) && mutator.cache.granted_objects >= mutator.cache.objects_at_a_time;
  if (run.empty() && must_report_objects && refill == Refill::kNo) return nullptr;
  if (run.empty() && !mutator.cache.advance(bin)) {
    const std::size_t bytes =
        refill == Refill::kYes ? mutator.cache.refill(bin, allocation.type_id.number) : 0;
    if (bytes == 0) return nullptr;
    if (mutator.cache.birth() == format::kLocal) {
      mutator.nursery.allocated_bytes += bytes;
    } else {
      mutator.unreported_bytes += bytes;
    }
  }
  const Cell cell = mutator.cache.take(bin);
  Life life = mutator.cache.birth();
  if (life == format::kLocal &&
      (allocation.is_global || (allocation.bits & format::kRetained) != 0)) {
    life = mutator.zone.global_life();
    end_exemption(cell.range());
    mutator.unreported_bytes += cell.bytes;
  }
  give_birth(mutator, cell, allocation, site, allocation.bits | life);
  return pointer_to(cell.address);
}

void* try_large(Mutator& mutator, const Allocation& allocation, std::uint32_t site) {
  Zone& zone = mutator.zone;
  // We sweep here, where it can be done in slices. In the Busy section below it would hold up
  // pauses.
  zone.space.finish_sweeping();
  const bool is_scanned = (allocation.bits & format::kUnscanned) == 0;
  Cell cell;
  bool must_clear = false;
  {
    const DataLock lock(zone.space.monitor);
    const PageRun run =
        zone.space.open_large_span(allocation.size, (allocation.bits & format::kObject) != 0);
    if (run.first == 0) return nullptr;
    cell = cell_in_span(run.first, 0);
    must_clear = !run.is_zeroed &&
                 (is_scanned || allocation.clear || (allocation.bits & format::kPointersOnly) != 0);
    // Clearing may take too long for a Busy section, so until it is done the block is unscanned.
    give_birth(mutator, cell, allocation, site,
               allocation.bits | zone.global_life() | (must_clear ? format::kUnscanned : 0));
    zone.policy.report(static_cast<std::int64_t>(cell.bytes));
    if ((allocation.bits & format::kObject) != 0) zone.policy.outside.report_owners(1);
    keep_visible(cell.address);
  }
  forget_stores(cell.range());
  if (must_clear) {
    std::memset(pointer_to(cell.address), 0, cell.bytes);
    if (is_scanned) zone.space.change_state(cell, format::kUnscanned, 0);
  }
  return pointer_to(cell.address);
}

[[gnu::noinline]] void* try_allocate(Mutator& mutator, const Allocation& allocation,
                                     std::uint32_t site) {
  return allocation.size > format::kLargestCellBytes
             ? try_large(mutator, allocation, site)
             : try_small(mutator, allocation, site, Refill::kYes);
}

[[gnu::noinline]] void* allocate_after_collecting(Mutator& mutator, const Allocation& allocation,
                                                  std::uint32_t site, const Caller* caller) {
  Zone& zone = mutator.zone;
  {
    const Frozen frozen(caller);
    collect_locally(mutator, LocalCollection::kAutomatic);
    const Busy busy(mutator.thread, format::kAllocating);
    retire(mutator);
  }
  if (void* block = try_allocate(mutator, allocation, site)) return block;
  for (int round = 0; round < kMostCollectionsWhenFull; ++round) {
    const std::size_t total_before = zone.policy.total_bytes();
    const Nanoseconds start = now();
    {
      const Frozen frozen(caller);
      zone.scheduler.collect_and_wait(round == 0 ? Request::kFull : Request::kExhaustive,
                                      kPatienceWhenFull);
    }
    if (void* block = try_allocate(mutator, allocation, site)) return block;
    // Other threads may have used up what the collection freed before this one woke. The heap is
    // not full in that case, so we try again.
    const bool was_overtaken = zone.policy.total_bytes() - total_before > allocation.size;
    if (round > 0 && (!was_overtaken || now() - start >= kPatienceWhenFull)) break;
  }
  return nullptr;
}

}  // namespace

extern "C" [[gnu::used]] void* libauto_allocate_for(const Caller* caller, Mutator& mutator,
                                                    const Allocation& allocation) {
  if (peek(mutator.thread.stop_state) == format::kStopRequested &&
      mutator.thread.activity == format::kIdle) {
    park_after_busy();
  }
  Zone& zone = mutator.zone;
  if (zone.has(format::kStress)) stress(mutator, caller);
  const std::uint32_t site = current_site(allocation.site);
  if (allocation.size <= format::kLargestCellBytes) {
    if (void* block = try_small(mutator, allocation, site, Refill::kNo)) return block;
  }
  if (allocation.size < published.arena.reserved_pages * kPageBytes) {
    collect_if_due(mutator, allocation, caller);
    if (void* block = try_allocate(mutator, allocation, site)) return block;
    if (void* block = allocate_after_collecting(mutator, allocation, site, caller)) return block;
  }
  if (zone.logs(AUTO_LOG_UNUSUAL)) {
    log_line("%s: no room for a block of %zu bytes", zone.name, allocation.size);
  }
  errno = ENOMEM;
  return nullptr;
}
LIBAUTO_ENTRY_SAVING_REGISTERS(libauto_allocate, libauto_allocate_for);

[[gnu::noinline]] void* park_then_return(void* block) {
  park_after_busy();
  return block;
}

void* allocate_logged(const Zone& zone, std::size_t size, auto_memory_type_t type, TypeId type_id,
                      Address caller) {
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

void free_cell(Zone& zone, const Cell& block, format::Ending ending, WeakCallbacks& callbacks) {
  LIBAUTO_ASSERT(is_busy());
  if (has_flag(block.span(), kHasAttachments)) {
    const DataLock lock(zone.references.monitor);
    zone.references.forget_block(block, callbacks);
  }
  zone.space.free(block, ending);
}

void free_block(Mutator& mutator, Address address, Address site) {
  Zone& zone = mutator.zone;
  const format::Ending ending{.number = zone.space.has_quarantine() ? current_site(site) : 0,
                              .thread = current_os_id(),
                              .kind = format::EventKind::kExplicitFree};
  if (all_watches() != 0) [[unlikely]] {
    const auto is_it = [&](const Cell& block) {
      return block.address == address && !is_garbage(zone, block);
    };
    report_deaths(watches_where(zone, is_it), ending);
  }
  WeakCallbacks callbacks;
  {
    const Busy busy(mutator.thread, format::kUpdatingTables);
    const Cell block = find_block_start(zone, address);
    if (!block || is_garbage(zone, block)) return;
    if (!is_local(block.life()) && !zone.space.holds_freed_cells()) count_as_freed(mutator, block);
    free_cell(zone, block, ending, callbacks);
    // A program that frees all it allocates never collects, and must still give memory back.
    if (block.bytes >= 32 * kMiB) trim_arena(zone.number, zone.policy.wanted_spare_bytes());
  }
  if (!callbacks.empty()) callbacks.run();
}

}  // namespace libauto
