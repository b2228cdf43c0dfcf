#include "libauto/references/weak_table.h"

#include <algorithm>

#include "auto_zone.h"
#include "libauto/os/assertions.h"
#include "libauto/os/log.h"
#include "libauto/os/modules.h"

namespace libauto {

void WeakCallbacks::run(FunctionRef<bool()> should_stop) {
  LIBAUTO_ASSERT(!is_inside_collector());
  Vector<Address> callbacks = std::exchange(callbacks_, {});
  std::sort(callbacks.begin(), callbacks.end());
  callbacks.erase(std::unique(callbacks.begin(), callbacks.end()), callbacks.end());
  for (const Address callback : callbacks) {
    if (should_stop()) return;
    if (read_word(callback) != 0) {
      const auto& block = *pointer_to<new_auto_weak_callback_block_t>(callback);
      if (block.callback_function != nullptr) block.callback_function(block.target);
    } else {
      const auto& block = *pointer_to<old_auto_weak_callback_block_t>(callback);
      if (block.callback_function != nullptr) block.callback_function(block.arg1, block.arg2);
    }
  }
}

void WeakTable::add(const format::WeakEntry& entry) {
  LIBAUTO_ASSERT(by_slot_.find(entry.slot) == nullptr);
  by_slot_.find_or_add(entry);
  has_long_ones_ |= entry.form == format::WeakForm::kOpaqueAndLong;
  if (is_indexed_by_value_) by_value_.insert({entry.value, entry.slot});
}

void WeakTable::remove(const format::WeakEntry& entry) {
  if (is_indexed_by_value_) by_value_.erase({entry.value, entry.slot});
  by_slot_.remove(entry);
}

bool WeakTable::remove(Address slot) {
  const format::WeakEntry* entry = by_slot_.find(slot);
  if (entry != nullptr) remove(*entry);
  return entry != nullptr;
}

void WeakTable::remove_slots_in(Range range) {
  while (const auto* entry = by_slot_.first_in(range.begin, range.end)) remove(*entry);
}

void WeakTable::remove_if(Entries which, Condition condition) {
  by_slot_.for_each(which, [&](const format::WeakEntry& entry) {
    if (condition(entry)) remove(entry);
  });
}

void WeakTable::settle(Condition names_only_old_blocks) {
  if (by_slot_.settle(names_only_old_blocks) && is_indexed_by_value_) index_by_value();
}

void WeakTable::index_by_value() {
  is_indexed_by_value_ = true;
  by_value_.clear_and_free_memory();
  by_slot_.for_each(Entries::kAll, [&](const format::WeakEntry& entry) {
    by_value_.insert({entry.value, entry.slot});
  });
}

Address WeakTable::first_slot_in(Range range) const {
  const format::WeakEntry* entry = by_slot_.first_in(range.begin, range.end);
  return entry != nullptr ? entry->slot : 0;
}

bool WeakTable::clear(const format::WeakEntry& entry) {
  if (entry.in_module != 0 && !is_in_module(entry.slot)) return false;  // It was unloaded.
  const Address expected = entry.form == format::WeakForm::kNegated ? -entry.value : entry.value;
  if (!format::is_opaque(entry.form) && read_word(entry.slot) != expected) {
    log_line("weak slot %#lx was overwritten without auto_assign_weak_reference: left as it is",
             entry.slot);
    return false;
  }
  write_word(entry.slot, 0);
  return true;
}

void WeakTable::clear_slots_to(Range block, WeakCallbacks& callbacks) {
  if (!is_indexed_by_value_) index_by_value();
  for (;;) {
    const auto found = by_value_.lower_bound(std::pair{block.begin, Address{0}});
    if (found == by_value_.end() || found->first >= block.end) return;
    const format::WeakEntry& entry = *by_slot_.find(found->second);
    if (clear(entry) && entry.callback != 0) callbacks.add(entry.callback);
    remove(entry);
  }
}

std::size_t WeakTable::clear_if(Entries which, Condition condition,
                                FunctionRef<void(const format::WeakEntry&)> cleared) {
  std::size_t count = 0;
  remove_if(which, [&](const format::WeakEntry& entry) {
    if (!condition(entry)) return false;
    if (clear(entry)) {
      cleared(entry);
      ++count;
    }
    return true;
  });
  return count;
}

}  // namespace libauto
