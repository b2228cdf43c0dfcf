// What libauto's pages hold, and which finalizers it has yet to run.
#include <unordered_map>

#include "debugger/heap/finalizers.h"
#include "debugger/heap/libauto/libauto_heap.h"
#include "debugger/heap/page_use.h"

namespace inspector::auto_heap {

bool LibautoHeap::describe_pages(PageUse& found) const {
  const format::ArenaRecord& arena = collector_.arena();
  found.pages = {{arena.base, arena.base + arena.reserved_pages * format::kPageBytes}};
  for (const Span& span : blocks_.spans()) {
    if (span.block_count == 0) continue;
    found.spans.push_back(
        {span.range(), span.large ? 0 : span.cell_bytes, span.first_id, span.block_count});
  }
  return true;
}

// A finalizer is an entry in a zone's table, as Boehm GC's API makes them, or else belongs to an
// object. An object has an entry too while its finalizer is put off.
bool LibautoHeap::list_finalizers(Finalizers& found) const {
  using Stage = Finalizer::Stage;
  std::unordered_map<BlockId, Finalizer> special;
  for (const ZoneTables& zone : collector_.zones()) {
    for (const format::FinalizerEntry& entry : zone.finalizers) {
      const Finalizer finalizer{entry.due != 0 ? Stage::kQueued : Stage::kRegistered,
                                blocks_.find(entry.block), entry.function, entry.data};
      if (finalizer.block == kNoBlock) continue;
      if (entry.function == 0) {
        special[finalizer.block] = finalizer;
      } else {
        found.all.push_back(finalizer);
      }
    }
  }
  const bool has_boehm_api = !found.all.empty();
  found.queue_waits_for = has_boehm_api ? "GC_invoke_finalizers(), or for an allocation unless the "
                                          "program finalizes on demand"
                                        : "auto_zone_run_finalizers()";
  for (const KnownThread& known : threads_) {
    if (known.entry == nullptr || known.entry->record.finalizing_block == 0) continue;
    const format::ThreadRecord& record = known.entry->record;
    const Finalizer running{Stage::kRunning, blocks_.find(record.finalizing_block),
                            record.finalizing_function, 0, known.thread.os_id};
    if (running.function == 0 && running.block != kNoBlock) {
      special[running.block] = running;
    } else {
      found.all.push_back(running);
    }
  }
  blocks_.for_each(0, blocks_.count(), [&](const Cell& cell) {
    if ((cell.state & format::kObject) == 0) return;
    const auto entry = special.find(cell.id);
    Finalizer finalizer =
        entry != special.end()
            ? entry->second
            : Finalizer{cell.is_condemned() ? Stage::kCondemned : Stage::kRegistered, cell.id};
    finalizer.function = classes_.finalizer_of_type(annotation(cell) & ~format::kHasSite);
    found.all.push_back(finalizer);
  });
  return true;
}

}  // namespace inspector::auto_heap
