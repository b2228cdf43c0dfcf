#include "libauto/collect/checker.h"

#include "libauto/collect/roots.h"
#include "libauto/collect/slow_tracer.h"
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

[[noreturn]] void report_missed(const Zone& zone, const char* collection, const Cell& block,
                                Address slot) {
  if (const Cell holder = find_block(zone, slot)) {
    auto_fatal(
        "check failed: a %s collection of zone \"%s\" missed block %#lx, which block %#lx holds "
        "at offset %lu. Was it stored without a barrier? `gc verify` names such slots",
        collection, zone.name, block.address, holder.address, slot - holder.address);
  }
  auto_fatal("check failed: a %s collection of zone \"%s\" missed block %#lx, held by root %#lx",
             collection, zone.name, block.address, slot);
}

void trace_all_roots(Zone& zone, const WorldStopped& world, SlowTracer& tracer,
                     FunctionRef<void(Range)> scan_thread) {
  for_each_thread_root(zone, world, scan_thread);
  for_each_shared_root(
      zone, world, Retained::kAll, [&](Range range) { tracer.scan(range); },
      [&](Address value, Address slot) { tracer.reach(value, slot); });
  tracer.drain();
}

}  // namespace

void check_marks(Zone& zone, const WorldStopped& world) {
  Visited visited;
  const auto claim = [&](const Cell& block, Address slot) {
    if (format::is_unmarked(block.life(), zone.marked_life)) {
      report_missed(zone, "heap", block, slot);
    }
    return visited.insert(block);
  };
  SlowTracer tracer(zone, claim);
  trace_all_roots(zone, world, tracer, [&](Range range) { tracer.scan(range); });
}

void check_local_trace(Mutator& mutator, const WorldStopped& world) {
  Zone& zone = mutator.zone;
  Visited visited;
  bool on_any_stack = false;
  const auto claim = [&](const Cell& block, Address slot) {
    if (is_garbage(zone, block)) return false;
    if (is_local(block.life())) {
      // A stale word on another thread's stack may well point at a cell that is now ours.
      if (on_any_stack || block.span().owner != address_of(&mutator.thread)) return false;
      if (block.life() == format::kLocal) report_missed(zone, "local", block, slot);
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
}

}  // namespace libauto
