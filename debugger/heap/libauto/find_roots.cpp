#include "debugger/heap/libauto/find_roots.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "debugger/heap/libauto/fiber_names.h"
#include "debugger/heap/libauto/scanner.h"
#include "debugger/heap/root_finder.h"
#include "debugger/support/address_ranges.h"

namespace inspector::auto_heap {
namespace {

// A slot can be scanned for several reasons: a Root<T> on a stack, a fiber's stack in global data.
// The first reason stands, and the slot is exact if any reason is.
void merge_repeated_slots(std::vector<Root>& roots) {
  std::vector<std::pair<Address, std::size_t>> by_slot;
  for (std::size_t index = 0; index < roots.size(); ++index) {
    if (roots[index].slot != 0) by_slot.emplace_back(roots[index].slot, index);
  }
  std::ranges::sort(by_slot);
  Root* kept = nullptr;
  for (const auto& [slot, index] : by_slot) {
    if (kept == nullptr || kept->slot != slot) {
      kept = &roots[index];
      continue;
    }
    kept->exact |= roots[index].exact;
    roots[index].block = kNoBlock;
  }
  std::erase_if(roots, [](const Root& root) { return root.block == kNoBlock; });
}

class RootCollector {
 public:
  RootCollector(Collector& collector, const Symbols& symbols, const BlockTable& blocks,
                const Classes& classes, const std::vector<KnownThread>& threads, Progress& progress)
      : collector_(collector),
        symbols_(symbols),
        blocks_(blocks),
        classes_(classes),
        threads_(threads),
        progress_(progress),
        finder_(collector.target(), roots_),
        fiber_names_(collector, symbols) {}

  std::vector<Root> run() {
    add_threads();
    for_each_zone([&](const ZoneTables& zone, std::uint32_t bit) { add_fibers(zone, bit); });
    add_module_data();
    for_each_zone([&](const ZoneTables& zone, std::uint32_t bit) { add_registered(zone, bit); });
    merge_repeated_slots(roots_);

    for (const BlockId id : blocks_.retained()) {
      if (blocks_.is_condemned(id)) continue;
      roots_.push_back({RootKind::kRetained, true, id, 0, blocks_.cell(id).address});
    }
    for_each_zone([&](const ZoneTables& zone, std::uint32_t bit) {
      add_global_associations(zone, bit);
      add_finalizers(zone, bit);
      add_what_garbage_holds(zone.record.set_aside, "the garbage that was set aside", bit);
    });
    for (const KnownThread& known : threads_) add_what_local_garbage_holds(known);
    for (std::string& gap : finder_.blind_spots()) collector_.note_gap(std::move(gap));
    return std::move(roots_);
  }

 private:
  template <typename Visit>
  void for_each_zone(Visit visit) const {
    for (std::size_t index = 0; index < collector_.zones().size(); ++index) {
      visit(collector_.zones()[index], 1U << index);
    }
  }

  std::uint32_t zones_with(std::uint32_t flag, std::uint32_t but_not = 0) const {
    std::uint32_t bits = 0;
    for_each_zone([&](const ZoneTables& zone, std::uint32_t bit) {
      if ((zone.record.flags & (flag | but_not)) == flag) bits |= bit;
    });
    return bits;
  }

  RootFinder::Resolve in_zones(std::uint32_t zones) const {
    return [this, zones](Address value) { return blocks_.resolve(value, zones); };
  }

  // Scans in pieces, so that Ctrl-C can interrupt a vast range. It stops at unreadable memory, so
  // that a damaged range does not take for ever.
  void add_range(AddressRange range, const Root& like, std::uint32_t zones) {
    constexpr std::uint64_t kPieceBytes = 16 << 20;
    const RootFinder::Resolve resolve = in_zones(zones);
    for (Address begin = range.begin; begin < range.end;) {
      progress_.step("finding roots", double(begin - range.begin) / double(range.size()));
      const Address end =
          range.end - begin > kPieceBytes ? (begin + kPieceBytes) & ~(kWordBytes - 1) : range.end;
      finder_.add_range({begin, end}, like, resolve);
      if (end != range.end && !is_present(collector_.target(), {begin, end})) break;
      begin = end;
    }
  }

  // For a module's data or a root range, of which each zone may have excluded some parts.
  void add_data(AddressRange range, std::uint32_t zones) {
    for_each_zone([&](const ZoneTables& zone, std::uint32_t bit) {
      if ((zones & bit) == 0 || zone.excluded_ranges.empty()) return;
      zones &= ~bit;
      std::vector<AddressRange> holes;
      for (const auto& [begin, end] : zone.excluded_ranges) {
        if (begin < end && begin < range.end && end > range.begin) holes.push_back({begin, end});
      }
      for (const AddressRange part : subtract_ranges({range}, holes)) add_range(part, {}, bit);
    });
    if (zones != 0) add_range(range, {}, zones);
  }

  void add_threads() {
    const std::uint32_t plain = zones_with(format::kPlain);
    std::optional<ThreadStorage> storage;
    if (plain != 0) storage.emplace(symbols_);
    for (const KnownThread& known : threads_) {
      if (known.zones == 0) continue;
      const std::uint64_t os_id = known.thread.os_id;
      finder_.add_registers(os_id, known.registers(), in_zones(known.zones));
      for (const AddressRange stack : known.thread.live_stacks) {
        add_range(stack, {.kind = RootKind::kStack, .thread = os_id}, known.zones);
      }
      if ((known.zones & plain) == 0) continue;
      for (const AddressRange range :
           thread_storage_ranges(collector_, *storage, known.entry->record.pthread)) {
        add_range(range, {.kind = RootKind::kThreadStorage, .thread = os_id}, known.zones & plain);
      }
    }
  }

  void add_fibers(const ZoneTables& zone, std::uint32_t bit) {
    const auto any_thread = [&](auto condition) {
      return std::ranges::any_of(threads_, [&](const KnownThread& known) {
        return (known.zones & bit) != 0 && condition(known);
      });
    };
    const bool trusts_saved_pointers =
        !any_thread(std::mem_fn(&KnownThread::is_on_alternate_stack));
    std::unordered_map<Address, format::FiberEntry> described;
    for (const format::FiberEntry& fiber : zone.fibers) described[fiber.stack_end] = fiber;
    for (const format::RangeEntry& entry : zone.fiber_stacks) {
      AddressRange stack{entry.begin, entry.end};
      const format::FiberEntry& fiber = described[stack.end];
      const std::size_t first_root = roots_.size();
      if (fiber.context != 0) {
        const Address registers = fiber.context + format::kContextRegistersOffset;
        add_range({registers, registers + format::kContextRegistersBytes},
                  {.kind = RootKind::kStack}, bit);
      }
      const bool is_running =
          any_thread([&](const auto& known) { return stack.contains(known.stack_pointer); });
      if (!is_running) {
        if (trusts_saved_pointers) stack.begin = lowest_live_address(fiber, stack);
        add_range(stack, {.kind = RootKind::kStack}, bit);
      }
      fiber_names_.describe(fiber, is_running, std::span(roots_).subspan(first_root));
    }
  }

  Address lowest_live_address(const format::FiberEntry& fiber, AddressRange stack) const {
    if (fiber.stack_pointer_slot == 0) return stack.begin;
    const auto top = collector_.target().read_value<Address>(fiber.stack_pointer_slot);
    if (!top || !stack.contains(*top)) return stack.begin;
    return std::max(stack.begin, *top - format::kRedZoneBytes);
  }

  void add_module_data() {
    const std::uint32_t zones = zones_with(format::kPlain, format::kNoModuleData);
    if (zones == 0) return;
    for (const ModuleLayout& module : symbols_.module_layouts()) {
      if (module.range.empty()) {
        collector_.note_gap("the global data of " + module.name + " cannot be found");
      }
      for (const AddressRange range : module.data) add_data(range, zones);
    }
  }

  // Whether a registered address was in a library that has since been unloaded. We assume not if
  // the memory is still there and some module is unknown, because a damaged core may only have lost
  // that module's headers.
  bool was_unloaded(Address address, bool in_module) const {
    if (!in_module || symbols_.module_at(address) != nullptr) return false;
    const Region* region = region_containing(collector_.target(), address);
    return region == nullptr || !region->writable || !has_unknown_module();
  }

  bool has_unknown_module() const {
    const std::vector<Module>& modules = collector_.target().modules();
    return !collector_.target().warnings().empty() ||
           std::ranges::any_of(modules, [&](const Module& module) {
             return symbols_.module_at(module.base) == nullptr;
           });
  }

  void add_registered(const ZoneTables& zone, std::uint32_t bit) {
    for (const format::RangeEntry& range : zone.root_ranges) {
      add_data({range.begin, range.end}, bit);
    }
    const RootFinder::Resolve resolve = in_zones(bit);
    MemoryCache memory(collector_.target(), 4096);
    for (const format::RootEntry& entry : zone.roots) {
      if (was_unloaded(entry.slot, entry.in_module != 0)) continue;
      if (const std::optional<Address> value = memory.word(entry.slot)) {
        finder_.add_value(entry.slot, *value, {.exact = true}, resolve);
      } else {
        collector_.note_gap(fmt::format("the root slot at {} cannot be read", hex(entry.slot)));
      }
    }
  }

  void add_global_associations(const ZoneTables& zone, std::uint32_t bit) {
    const format::ArenaRecord& arena = collector_.arena();
    const AddressRange heap{arena.base, arena.base + arena.reserved_pages * format::kPageBytes};
    const RootFinder::Resolve resolve = in_zones(bit);
    for (const format::AssociationEntry& entry : zone.associations) {
      if (heap.contains(entry.owner) || was_unloaded(entry.owner, entry.in_module != 0)) continue;
      finder_.add_value(entry.owner, entry.value, {.kind = RootKind::kAssociation, .exact = true},
                        resolve);
    }
  }

  void add_finalizers(const ZoneTables& zone, std::uint32_t bit) {
    const RootFinder::Resolve resolve = in_zones(bit);
    const auto add = [&](Address value, std::string_view detail) {
      finder_.add_value(0, value, {.kind = RootKind::kFinalizer, .exact = true, .detail = detail},
                        resolve);
    };
    for (const format::FinalizerEntry& entry : zone.finalizers) {
      add(entry.data, "the data of a registered finalizer");
      if (entry.due != 0) add(entry.block, "waiting for its finalizer");
    }
  }

  void add_what_local_garbage_holds(const KnownThread& known) {
    if (known.entry == nullptr) return;
    for_each_zone([&](const ZoneTables& zone, std::uint32_t bit) {
      const Address address = known.entry->record.condemned[zone.record.number - 1];
      if (address == 0) return;
      const std::string what = fmt::format("the garbage of thread id {}", known.thread.os_id);
      const auto table = collector_.target().read_value<format::Table>(address);
      if (!table) return collector_.note_unreadable(what, address);
      add_what_garbage_holds(*table, what, bit);
    });
  }

  void add_what_garbage_holds(format::Table condemned, std::string_view what, std::uint32_t bit) {
    if (condemned.count == 0) return;
    const RootFinder::Resolve resolve = in_zones(bit);
    Scanner scanner(collector_.target(), classes_, Scanner::kInAnyOrder);
    collector_.read_table<Address>(condemned, what, progress_, [&](std::uint64_t, Address block) {
      const BlockId id = blocks_.find(block, bit);
      if (id == kNoBlock || !blocks_.is_condemned(id)) return;
      scanner.for_each_run(blocks_.cell(id), [&](const Run& run) {
        const Root like{.kind = RootKind::kFinalizer,
                        .exact = run.exact,
                        .detail = "referred to by a block that is being finalized"};
        for (std::size_t i = 0; i < run.words.size(); ++i) {
          finder_.add_value(run.first_slot + i * kWordBytes, run.words[i], like, resolve);
        }
      });
    });
  }

  Collector& collector_;
  const Symbols& symbols_;
  const BlockTable& blocks_;
  const Classes& classes_;
  const std::vector<KnownThread>& threads_;
  Progress& progress_;
  std::vector<Root> roots_;
  RootFinder finder_;
  FiberNames fiber_names_;
};

}  // namespace

std::vector<Root> find_roots(Collector& collector, const Symbols& symbols, const BlockTable& blocks,
                             const Classes& classes, const std::vector<KnownThread>& threads,
                             Progress& progress) {
  return RootCollector(collector, symbols, blocks, classes, threads, progress).run();
}

}  // namespace inspector::auto_heap
