// A table of the published format, which an inspector can read at every instruction. It has no lock
// of its own.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "libauto/format/tables.h"
#include "libauto/heap/metadata.h"
#include "libauto/heap/node_pool.h"
#include "libauto/os/assertions.h"

namespace libauto {

template <typename Entry>
class Table {
 public:
  // kKeepOld leaves outgrown arrays in place, for readers that take no lock.
  enum Growth { kFreeOld, kKeepOld };

  explicit Table(format::Table& record, Growth growth = kFreeOld)
      : record_(record), growth_(growth) {}
  Table(const Table&) = delete;
  ~Table() {
    publish(record_.count, 0);
    compiler_fence();
    free_metadata(entries(), capacity_ * sizeof(Entry));
  }

  // The entry's first word must not be 0.
  std::size_t add(const Entry& entry) {
    LIBAUTO_ASSERT(read_word(address_of(&entry)) != 0);
    std::size_t index = record_.count;
    if (!unused_.empty()) {
      index = unused_.back();
      unused_.pop_back();
    } else if (index == capacity_) {
      grow();
    }
    const auto* words = reinterpret_cast<const char*>(&entry);
    std::memcpy(reinterpret_cast<char*>(&entries()[index]) + kWordBytes, words + kWordBytes,
                sizeof(Entry) - kWordBytes);
    write_word(address_of(&entries()[index]), read_word(address_of(&entry)));
    if (index == record_.count) publish(record_.count, index + 1);
    touched_ = std::max(touched_, index + 1);
    return index;
  }

  void remove(std::size_t index) {
    write_word(address_of(&entries()[index]), 0);
    unused_.push_back(index);
    if (unused_.size() == record_.count) {
      publish(record_.count, 0);
      unused_.clear();
    }
  }

  void clear() {
    publish(record_.count, 0);
    unused_.clear();
  }

  // If most of the entries have gone, moves the rest together and gives the memory back. Returns
  // whether it did, for their indexes have then changed.
  bool shrink() {
    LIBAUTO_ASSERT(growth_ == kFreeOld);
    if (touched_ < kFewestToShrink || size() > touched_ / 4) return false;
    // The new array is as long as the old, so that an inspector can read it with the old count. The
    // part that is never written takes no memory.
    auto* const packed = static_cast<Entry*>(try_allocate_metadata(capacity_ * sizeof(Entry)));
    if (packed == nullptr) return false;
    touched_ = 0;
    for_each([&](const Entry& entry) { packed[touched_++] = entry; });
    Entry* const old = entries();
    publish(record_.entries, address_of(packed));
    publish(record_.count, touched_);
    compiler_fence();
    free_metadata(old, capacity_ * sizeof(Entry));
    unused_ = Vector<std::size_t>();
    return true;
  }

  Entry& operator[](std::size_t index) const { return entries()[index]; }
  bool is_used(std::size_t index) const { return read_word(address_of(&entries()[index])) != 0; }
  bool empty() const { return peek(record_.count) == 0; }
  std::size_t size() const { return record_.count - unused_.size(); }

  // `visit` may remove entries.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (std::size_t index = 0; index < record_.count; ++index) {
      if (is_used(index)) visit(entries()[index]);
    }
  }
  std::size_t index_of(const Entry& entry) const { return &entry - entries(); }

 private:
  static constexpr std::size_t kFewestToShrink = 4096;

  // Pairs with the publish in grow(), for the readers of a kKeepOld table, who take no lock.
  Entry* entries() const { return pointer_to<Entry>(load(record_.entries)); }

  void grow() {
    Entry* const old = entries();
    const std::size_t capacity = std::max<std::size_t>(16, 2 * capacity_);
    auto* const grown = static_cast<Entry*>(allocate_metadata(capacity * sizeof(Entry)));
    std::copy_n(old, capacity_, grown);
    publish(record_.entries, address_of(grown));
    compiler_fence();
    if (growth_ == kFreeOld) free_metadata(old, capacity_ * sizeof(Entry));
    capacity_ = capacity;
  }

  format::Table& record_;
  Growth growth_;
  std::size_t capacity_ = 0;
  std::size_t touched_ = 0;  // How many entries of the array have ever been written.
  Vector<std::size_t> unused_;
};

// Who may use one of a zone's tables. The zone's pauses do so without the monitor. So any other
// user must hold the monitor, and must keep pauses out as well: by being a thread that they wait
// for, or by holding the registry.
struct TableGuard {
  bool admits_caller() const {
    if (has_stopped_world()) return true;
    const bool holds_up_pauses = is_busy() && (this_thread->zone_mask & zone_mask) != 0;
    return monitor.is_held_by_caller() && (holds_up_pauses || thread_registry.is_held_by_caller());
  }

  const Monitor& monitor;
  std::uint32_t zone_mask;
};

// A generational collection looks only at a table's recent entries, just as it scans only the dirty
// cards. An entry is recent from when it is added or changed, until settle() finds that it names
// only old blocks.
enum class Entries { kAll, kRecent };

// A table with an ordered index. `KeyOf` gives an entry's key. Only empty() needs no guard.
template <typename Entry, typename Key, Key (*KeyOf)(const Entry&)>
class IndexedTable {
 public:
  IndexedTable(format::Table& record, const TableGuard& guard) : table_(record), guard_(guard) {}

  Entry* find(const Key& key) const {
    LIBAUTO_ASSERT(guard_.admits_caller());
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : &table_[found->second];
  }
  // The first entry with a key in [begin, end).
  Entry* first_in(const Key& begin, const Key& end) const {
    LIBAUTO_ASSERT(guard_.admits_caller());
    const auto found = index_.lower_bound(begin);
    return found == index_.end() || !(found->first < end) ? nullptr : &table_[found->second];
  }
  // `visit` must not add or remove.
  template <typename Visit>
  void for_each_in(const Key& begin, const Key& end, const Visit& visit) const {
    LIBAUTO_ASSERT(guard_.admits_caller());
    for (auto at = index_.lower_bound(begin); at != index_.end() && at->first < end; ++at) {
      visit(table_[at->second]);
    }
  }
  // If an entry has that key already, returns it unchanged. Either way the entry becomes recent, so
  // the caller may make it name another block. Adding an entry may move all the others.
  Entry& find_or_add(const Entry& entry) {
    LIBAUTO_ASSERT(guard_.admits_caller());
    const auto [at, is_new] = index_.try_emplace(KeyOf(entry));
    if (is_new) at->second = table_.add(entry);
    make_recent(at->second);
    return table_[at->second];
  }
  void remove(const Entry& entry) {
    LIBAUTO_ASSERT(guard_.admits_caller());
    index_.erase(KeyOf(entry));
    table_.remove(table_.index_of(entry));
  }
  void remove_all_in(const Key& begin, const Key& end) {
    while (const Entry* entry = first_in(begin, end)) remove(*entry);
  }
  template <typename Condition>
  void remove_if(Entries which, const Condition& condition) {
    for_each(which, [&](const Entry& entry) {
      if (condition(entry)) remove(entry);
    });
  }

  // Ends the recency of the entries for which `names_only_old_blocks` holds. If most entries have
  // gone it also gives their memory back, and then returns true.
  template <typename Condition>
  bool settle(const Condition& names_only_old_blocks) {
    LIBAUTO_ASSERT(guard_.admits_caller());
    const bool has_shrunk = table_.shrink();
    if (has_shrunk) index_anew();
    std::erase_if(recent_, [&](std::size_t index) {
      is_recent_[index] = table_.is_used(index) && !names_only_old_blocks(table_[index]);
      return !is_recent_[index];
    });
    return has_shrunk;
  }

  bool empty() const { return table_.empty(); }
  // For kRecent it may count entries that have been removed since settle().
  std::size_t size(Entries which) const {
    return which == Entries::kAll ? table_.size() : recent_.size();
  }
  // `visit` may remove entries, but must not add any.
  template <typename Visit>
  void for_each(Entries which, const Visit& visit) const {
    LIBAUTO_ASSERT(guard_.admits_caller());
    if (which == Entries::kAll) return table_.for_each(visit);
    for (const std::size_t index : recent_) {
      if (table_.is_used(index)) visit(table_[index]);
    }
  }

 private:
  void make_recent(std::size_t index) {
    if (index >= is_recent_.size()) is_recent_.resize(2 * index + 1);
    if (is_recent_[index]) return;
    is_recent_[index] = true;
    recent_.push_back(index);
  }

  void index_anew() {
    index_.clear_and_free_memory();
    recent_ = Vector<std::size_t>();
    is_recent_ = Vector<bool>();
    table_.for_each([&](const Entry& entry) {
      index_.emplace(KeyOf(entry), table_.index_of(entry));
      make_recent(table_.index_of(entry));
    });
  }

  Table<Entry> table_;
  const TableGuard& guard_;
  PooledMap<Key, std::size_t> index_;
  Vector<std::size_t> recent_;  // Indexes, each at most once.
  Vector<bool> is_recent_;      // By index.
};

}  // namespace libauto
