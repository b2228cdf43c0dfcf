// Weak slots, found by where they are and by what they refer to.
#pragma once

#include <utility>

#include "libauto/heap/table.h"
#include "libauto/os/function_ref.h"

namespace libauto {

// The callback blocks of slots that were cleared.
class WeakCallbacks {
 public:
  void add(Address callback) { callbacks_.push_back(callback); }
  bool empty() const { return callbacks_.empty(); }
  // Calls each callback once, unless `should_stop` says to stop, and forgets them all. They are the
  // program's code, so the caller must hold no lock.
  void run(FunctionRef<bool()> should_stop = [] { return false; });

 private:
  Vector<Address> callbacks_;
};

class WeakTable {
 public:
  using Condition = FunctionRef<bool(const format::WeakEntry&)>;

  WeakTable(format::Table& record, const TableGuard& guard) : by_slot_(record, guard) {}

  // The slot must not be registered.
  void add(const format::WeakEntry& entry);
  // Returns whether it was registered. The slot keeps its contents, as with all the removals.
  bool remove(Address slot);
  void remove_slots_in(Range range);
  void remove_if(Entries which, Condition condition);
  void settle(Condition names_only_old_blocks);
  std::size_t size() const { return by_slot_.size(Entries::kAll); }
  bool has_long_ones() const { return has_long_ones_; }  // Or has had.
  const format::WeakEntry* find(Address slot) const { return by_slot_.find(slot); }
  // 0 if there is none.
  Address first_slot_in(Range range) const;

  // These store 0 in each slot and remove it. clear_if() returns how many it cleared.
  void clear_slots_to(Range block, WeakCallbacks& callbacks);
  std::size_t clear_if(Entries which, Condition condition,
                       FunctionRef<void(const format::WeakEntry&)> cleared);

 private:
  static Address key_of(const format::WeakEntry& entry) { return entry.slot; }
  void remove(const format::WeakEntry& entry);
  void index_by_value();
  static bool clear(const format::WeakEntry& entry);

  IndexedTable<format::WeakEntry, Address, key_of> by_slot_;
  // Pairs of a value and its slot. Only an explicit free needs these, so the first one makes them.
  PooledSet<std::pair<Address, Address>> by_value_;
  bool is_indexed_by_value_ = false;
  bool has_long_ones_ = false;
};

}  // namespace libauto
