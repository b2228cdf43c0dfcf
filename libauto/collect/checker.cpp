#include "libauto/collect/checker.h"

#include "libauto/collect/roots.h"
#include "libauto/collect/slow_tracer.h"
#include "libauto/references/types.h"
#include "libauto/threads/thread_roots.h"

namespace libauto {
namespace {

// A bit for each granule.
class Visited {
 public:
  Visited() : bits_(load(published.arena.used_pages) * format::kGranulesPerPage) {}

  bool insert(const Cell& block) {
    auto bit = bits_[(block.address - published.arena.base) / format::kGranuleBytes];
    const bool is_new = !bit;
    bit = true;
    return is_new;
  }

 private:
  Vector<bool> bits_;
};

void trace_all_roots(Zone& zone, const WorldStopped& world, SlowTracer& tracer,
                     FunctionRef<void(Range)> scan_thread) {
  for_each_thread_root(zone, world, scan_thread);
  for_each_shared_root(
      zone, world, SharedRoots::kAll, [&](Range range) { tracer.scan(range); },
      [&](Address value, Address slot) { tracer.reach(value, slot); });
  tracer.drain();
}

}  // namespace

std::optional<MissedBlock> check_marks(Zone& zone, const WorldStopped& world) {
  std::optional<MissedBlock> missed;
  Visited visited;
  zone.pushes.for_each_unscanned_block([&](const Cell& block) { visited.insert(block); });
  const auto claim = [&](const Cell& block, Address slot) {
    if (!missed && format::is_unmarked(block.life(), zone.marked_life)) {
      missed = {block.address, slot};
    }
    return !missed && visited.insert(block);
  };
  SlowTracer tracer(zone, claim);
  trace_all_roots(zone, world, tracer, [&](Range range) { tracer.scan(range); });
  return missed;
}

std::optional<MissedBlock> check_local_trace(Mutator& mutator, const WorldStopped& world) {
  std::optional<MissedBlock> missed;
  Zone& zone = mutator.zone;
  Visited visited;
  bool on_any_stack = false;
  const auto claim = [&](const Cell& block, Address slot) {
    if (missed || is_garbage(zone, block)) return false;
    if (is_local(block.life())) {
      // A stale word on another thread's stack may well point at a cell that is now ours.
      if (on_any_stack || block.span().owner != address_of(&mutator.thread)) return false;
      if (block.life() == format::kLocal) missed = {block.address, slot};
    }
    return visited.insert(block);
  };
  SlowTracer tracer(zone, claim);
  for_each_root_range(mutator.thread, false, [&](Range range) { tracer.scan(range); });
  trace_all_roots(zone, world, tracer, [&](Range range) {
    on_any_stack = true;
    tracer.scan(range);
    on_any_stack = false;
  });
  return missed;
}

void abort_for(Zone& zone, const char* collection, MissedBlock missed) {
  zone.set(format::kCheckFailed, true);
  const Cell holder = find_block(zone, missed.slot);
  if (!holder) {
    auto_fatal("check failed: a %s collection of zone \"%s\" missed block %#lx, held by root %#lx",
               collection, zone.name, missed.block, missed.slot);
  }
  const char* type = name_of_type(holder);
  auto_fatal(
      "check failed: a %s collection of zone \"%s\" missed block %#lx, which %.200s %#lx holds at "
      "offset %lu. Was it stored without a barrier? `gc verify` names the field, in a debugger or "
      "on the core",
      collection, zone.name, missed.block, type != nullptr ? type : "block", holder.address,
      missed.slot - holder.address);
}

}  // namespace libauto
