#include "debugger/heap/libauto/suspects.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "debugger/support/address_ranges.h"

namespace inspector::auto_heap {
namespace {

using Reason = Suspect::Reason;

// A thread that has stopped the others may be making their local blocks global, a span at a time.
bool all_may_be_escaping(const Collector& collector) {
  return std::ranges::any_of(collector.threads(), [&](const ThreadEntry& thread) {
    return thread.record.os_id == collector.published().stopping_thread &&
           thread.record.activity != format::kIdle;
  });
}

class SuspectFinder {
 public:
  SuspectFinder(const LibautoHeap& heap, const CardMap& cards, const Symbols& symbols,
                std::uint32_t zones, Progress& progress,
                const std::function<void(const Suspect&)>& visit)
      : heap_(heap),
        collector_(heap.collector()),
        blocks_(heap.blocks()),
        cards_(cards),
        symbols_(symbols),
        zones_(zones),
        progress_(progress),
        visit_(visit),
        memory_(collector_.target()),
        all_may_be_escaping_(all_may_be_escaping(collector_)) {}

  SuspectSearch run() {
    for (std::uint32_t index = 0; index < collector_.zones().size(); ++index) {
      const ZoneTables& zone = collector_.zones()[index];
      for (const format::RootEntry& root : zone.roots) known_slots_.insert(root.slot);
      for (const format::WeakEntry& weak : zone.weak_slots) known_slots_.insert(weak.slot);
      if (!is_wanted(index)) continue;
      note_skipped_checks(zone);
      search_registered_roots(zone);
      search_weak_slots(zone);
    }
    search_blocks();
    search_module_data();
    search_threads();
    return result_;
  }

 private:
  bool is_wanted(std::uint32_t zone) const { return (zones_ >> zone & 1) != 0; }

  bool is_in_used_pages(Address value) const {
    // Page 0 never holds a block, and the collector keeps its address.
    const std::uint64_t page = (value - collector_.arena().base) / format::kPageBytes;
    return page != 0 && page < collector_.arena().used_pages;
  }

  void note_skipped_checks(const ZoneTables& zone) {
    if (zone.is_plain() || cards_are_in_force(zone)) return;
    result_.skipped.push_back(fmt::format(
        "missed barriers cannot be seen in zone \"{}\" until {}", zone.name,
        zone.record.marks_are_stale != 0 ? "its next collection" : "its marking has ended"));
  }

  // The thread that a block is local to, unless the block may be in the middle of escaping.
  const KnownThread* settled_owner(BlockId id) const {
    const std::uint8_t life = blocks_.state(id) & format::kLifeMask;
    if (life != format::kLocal && life != format::kLocalTraced) return nullptr;
    const Span& span = *blocks_.cell(id).span;
    const KnownThread* owner = heap_.owner_of(span);
    if (all_may_be_escaping_ || owner == nullptr ||
        owner->entry->record.activity > format::kAllocating ||
        collector_.zones()[span.zone].record.phase == format::Phase::kPaused) {
      return nullptr;
    }
    return is_wanted(span.zone) ? owner : nullptr;
  }

  // Reports the word if it points to a local block of any thread but `thread`.
  bool check_for_local(Suspect suspect, const KnownThread* thread) {
    const KnownThread* owner = settled_owner(suspect.place.block);
    if (owner == nullptr || owner == thread) return false;
    suspect.reason = Reason::kLocalTarget;
    visit_(suspect);
    return true;
  }

  void check_for_freed(Suspect suspect) {
    const Address value = suspect.place.value;
    const BlockId id = suspect.place.block;
    if (!collector_.was_read_whole() || (id != kNoBlock && !blocks_.is_condemned(id))) return;
    if (blocks_.is_quarantined(value)) return;  // A search of all memory finds these.
    const BlockId before = blocks_.find(value - 1);
    if (before != kNoBlock && !blocks_.is_condemned(before) && suspect.excuse.empty() &&
        !suspect.place.exact) {
      suspect.excuse = "it may point just past the end of the block before";
    }
    suspect.reason = Reason::kFreedTarget;
    visit_(suspect);
  }

  void search_blocks() {
    Scanner scanner = heap_.scanner();
    for (const Span& span : blocks_.spans()) {
      if (!is_wanted(span.zone)) continue;
      const double done = double(span.first_id) / (double(blocks_.count()) + 1);
      progress_.step("checking pointers", done);
      result_.blocks_checked += span.block_count;
      // While a thread sweeps its local blocks, a dead block may still point to one that is already
      // freed.
      const KnownThread* owner = heap_.owner_of(span);
      const bool is_being_swept =
          owner != nullptr && owner->entry->record.activity == format::kCollectingLocally;
      blocks_.for_each(span.first_id, span.block_count, [&](const Cell& holder) {
        if (holder.is_condemned() || (is_being_swept && holder.life() == format::kLocal)) return;
        scanner.for_each_run(holder, [&](const Run& run) {
          if (span.large) progress_.step("checking pointers", done);
          for (std::size_t i = 0; i < run.words.size(); ++i) {
            if (!is_in_used_pages(run.words[i])) continue;
            check_slot(holder, run.first_slot + i * kWordBytes, run.words[i], run.exact);
          }
        });
      });
    }
  }

  void check_slot(const Cell& holder, Address slot, Address value, bool exact) {
    const BlockId to = blocks_.find(value);
    const std::uint8_t life = to == kNoBlock ? 0 : blocks_.state(to) & format::kLifeMask;
    if (life == format::kMarkedEven || life == format::kMarkedOdd) return;
    Suspect suspect{
        Reason::kCleanCard, holder.id, {.exact = exact, .block = to, .slot = slot, .value = value}};
    if (to == kNoBlock || life == format::kCondemned) return check_for_freed(suspect);
    suspect.follows_failed_check =
        (collector_.zones()[holder.span->zone].record.flags & format::kCheckFailed) != 0;
    if (life != format::kYoung) {
      check_for_local(suspect, holder.is_local() ? heap_.owner_of(*holder.span) : nullptr);
    } else if (holder.is_old() && cards_.at(slot) != format::kDirtyCard &&
               cards_are_in_force(collector_.zones()[holder.span->zone]) &&
               blocks_.find(value, 1U << holder.span->zone) == to) {
      visit_(suspect);
    }
  }

  void search_registered_roots(const ZoneTables& zone) {
    for (const format::RootEntry& root : zone.roots) {
      const Address value = memory_.word(root.slot).value_or(0);
      if (!is_in_used_pages(value)) continue;
      const Suspect suspect{
          .place = {
              .exact = true, .block = blocks_.find(value), .slot = root.slot, .value = value}};
      check_for_freed(suspect);
      if (suspect.place.block != kNoBlock)
        check_for_local(suspect, thread_with_stack_at(root.slot));
    }
  }

  const KnownThread* thread_with_stack_at(Address slot) const {
    for (const KnownThread& known : heap_.known_threads()) {
      if (known.thread.stack.contains(slot)) return &known;
    }
    return nullptr;
  }

  void search_weak_slots(const ZoneTables& zone) {
    if (collector_.is_busy() || zone.record.phase != format::Phase::kIdle) return;
    for (const format::WeakEntry& weak : zone.weak_slots) {
      const std::optional<Address> held = memory_.word(weak.slot);
      const Address expected = weak.form == format::WeakForm::kNegated ? -weak.value : weak.value;
      const BlockId target = blocks_.find(weak.value);
      if (!held || *held == expected || format::is_opaque(weak.form) || target == kNoBlock) {
        continue;
      }
      visit_({Reason::kOverwrittenWeakSlot,
              blocks_.find(weak.slot),
              {.block = target, .slot = weak.slot, .value = *held},
              "the collector will leave it as it is"});
    }
  }

  // Calls check(place) for each word in the ranges that points into the heap, but for those of
  // registered roots and weak slots.
  template <typename Check>
  void search_ranges(const std::vector<AddressRange>& ranges, Root like, Check check) {
    for (const AddressRange range : ranges) {
      memory_.for_each_word(range, [&](Address slot, Address value) {
        if (slot % (1 << 20) == 0) progress_.step("checking globals and stacks", 1);
        if (!is_in_used_pages(value) || known_slots_.contains(slot)) return;
        like.block = blocks_.find(value);
        like.slot = slot;
        like.value = value;
        check(like);
      });
    }
  }

  // Whether a collection takes the word in a module's data for a pointer to that address.
  bool is_scanned_as_global(Address value) const {
    const auto scans = [](const ZoneTables& zone) {
      return zone.is_plain() && (zone.record.flags & format::kNoModuleData) == 0;
    };
    const Span* span = blocks_.span_covering(value);
    if (span != nullptr) return is_wanted(span->zone) && scans(collector_.zones()[span->zone]);
    return std::ranges::all_of(collector_.zones(), scans);
  }

  void search_module_data() {
    std::vector<AddressRange> data;
    for (const ModuleLayout& module : symbols_.module_layouts()) {
      data.insert(data.end(), module.data.begin(), module.data.end());
    }
    search_ranges(subtract_ranges(std::move(data), heap_.collector_memory()), {},
                  [&](const Root& place) {
                    if (place.block != kNoBlock && check_for_local({.place = place}, nullptr))
                      return;
                    if (is_scanned_as_global(place.value)) check_for_freed({.place = place});
                  });
  }

  void search_threads() {
    const auto is_barriered = [](const ZoneTables& zone) { return !zone.is_plain(); };
    if (std::ranges::none_of(collector_.zones(), is_barriered)) return;
    const ThreadStorage storage(symbols_);
    for (const KnownThread& known : heap_.known_threads()) {
      if (known.thread.belongs_to_collector) continue;
      progress_.step("checking globals and stacks", 1);
      const auto check = [&](const Root& place) {
        if (place.block != kNoBlock) check_for_local({.place = place}, &known);
      };
      const std::uint64_t os_id = known.thread.os_id;
      search_ranges(known.thread.live_stacks, {.kind = RootKind::kStack, .thread = os_id}, check);
      std::vector<AddressRange> blocks;
      for (const auto& block : storage.blocks(known.thread_pointer()))
        blocks.push_back(block.range);
      search_ranges(subtract_ranges(std::move(blocks), known.thread.live_stacks),
                    {.kind = RootKind::kThreadStorage, .thread = os_id}, check);
      for (const Register& held : known.registers()) {
        for (auto word = held.words.begin(); word != held.words.end(); ++word) {
          if (std::find(held.words.begin(), word, *word) != word) continue;
          check({RootKind::kRegister, false, blocks_.find(*word), 0, *word, os_id, held.name});
        }
      }
    }
  }

  const LibautoHeap& heap_;
  const Collector& collector_;
  const BlockTable& blocks_;
  const CardMap& cards_;
  const Symbols& symbols_;
  std::uint32_t zones_;
  Progress& progress_;
  const std::function<void(const Suspect&)>& visit_;
  MemoryCache memory_;
  bool all_may_be_escaping_;
  std::unordered_set<Address> known_slots_;
  SuspectSearch result_;
};

}  // namespace

SuspectSearch find_suspects(const LibautoHeap& heap, const CardMap& cards, const Symbols& symbols,
                            std::uint32_t zones, Progress& progress,
                            const std::function<void(const Suspect&)>& visit) {
  return SuspectFinder(heap, cards, symbols, zones, progress, visit).run();
}

}  // namespace inspector::auto_heap
