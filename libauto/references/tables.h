// What a zone knows about references besides the blocks' own words. One monitor guards all of it,
// as TableGuard describes.
#pragma once

#include <utility>

#include "libauto/heap/cell.h"
#include "libauto/heap/table.h"
#include "libauto/os/modules.h"
#include "libauto/references/weak_table.h"

namespace libauto {

using AddressPair = std::pair<Address, Address>;
inline constexpr Address kLastAddress = ~Address{0};

inline Address slot_key(const format::RootEntry& entry) { return entry.slot; }
inline Address end_key(const format::RangeEntry& entry) { return entry.end; }
inline Address fiber_key(const format::FiberEntry& entry) { return entry.stack_end; }
inline AddressPair range_key(const format::RangeEntry& entry) { return {entry.begin, entry.end}; }
inline Address block_key(const format::BlockNote& note) { return note.block; }
inline AddressPair owner_key(const format::AssociationEntry& entry) {
  return {entry.owner, entry.key};
}
inline AddressPair due_key(const format::FinalizerEntry& entry) { return {entry.due, entry.block}; }

using RangeTable = IndexedTable<format::RangeEntry, AddressPair, range_key>;

// Call this before a table gets an entry about the block. Freeing the block then looks in the
// tables.
inline void attach_to(const Cell& block) { set_flags(block.span(), kHasAttachments); }

struct ReferenceTables {
  explicit ReferenceTables(format::ZoneRecord& zone);

  // In a loaded module or a registered data segment. Takes the monitor if it must.
  bool is_global_data(Address address);
  // The registered stack that covers the address; empty if none does.
  Range fiber_stack_at(Address address) const;

  // Drops a note that no longer says anything.
  void tidy(const format::BlockNote& note);
  void make_due(const format::FinalizerEntry& finalizer);
  void remove_finalizer(const format::FinalizerEntry& finalizer);

  // Drops the roots, weak slots, associations and notes that lie in, or are owned by, this memory.
  void forget_memory(Range range);
  // Also clears the weak slots that refer to the block, and drops its finalizer.
  void forget_block(const Cell& block, WeakCallbacks& callbacks);
  // With the loader's lock held.
  void forget_unloaded_modules();
  // Call this after each collection, once the entries about its garbage are gone: see
  // IndexedTable::settle(). `is_young` says whether an address is in a young block.
  void settle(FunctionRef<bool(Address)> is_young);
  // How many entries a full collection looks at, apart from the finalizers that are due.
  std::size_t entry_count() const;

  Monitor monitor;
  const TableGuard guard;
  IndexedTable<format::RootEntry, Address, slot_key> roots;
  RangeTable root_ranges;
  RangeTable excluded_ranges;
  IndexedTable<format::RangeEntry, Address, end_key> fiber_stacks;
  IndexedTable<format::FiberEntry, Address, fiber_key> fibers;
  RangeTable data_segments;
  WeakTable weak_slots;
  IndexedTable<format::AssociationEntry, AddressPair, owner_key> associations;
  IndexedTable<format::BlockNote, Address, block_key> notes;
  IndexedTable<format::FinalizerEntry, AddressPair, due_key> finalizers;
  std::size_t due_finalizers = 0;     // May be read without the monitor.
  std::size_t unbarriered_roots = 0;  // How many every collection must read, as of settle().
  unsigned tracking_depth = 0;        // How many times collection checking is enabled.

 private:
  LoaderCounts seen_loader_counts_;
};

}  // namespace libauto
