#include "debugger/heap/boehm/finalization.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/heap/memory_cache.h"

namespace inspector::boehm {
namespace {

// Both tables' entries start alike.
struct Entry {
  std::uint64_t key;  // A complemented address; in the queue, a plain one.
  Address next;
  std::uint64_t hidden_object;  // Of a link.
};

class TableReader {
 public:
  TableReader(Library& library, const BlockTable& blocks, Finalization& result)
      : library_(library), blocks_(blocks), result_(result), memory_(library.target, kPageBytes) {}

  // Stops at an entry that is no block or has been seen, so a circular chain ends.
  template <typename Visit>
  std::uint64_t walk_chain(Address address, std::string_view type, Visit visit) {
    std::uint64_t count = 0;
    for (; address != 0; ++count) {
      const BlockId block = blocks_.find(address);
      const std::optional<Entry> entry = memory_.value<Entry>(address);
      if (block == kNoBlock || !entry || !result_.own_blocks.emplace(block, type).second) break;
      visit(*entry);
      address = entry->next;
    }
    return count;
  }

  template <typename Visit>
  void walk_table(const HashTable& table, std::string_view what, std::string_view table_type,
                  std::string_view entry_type, Visit visit) {
    std::uint64_t found = 0;
    const BlockId block = blocks_.find(table.buckets);
    if (block != kNoBlock && table.log_size < 32 &&
        (kWordBytes << table.log_size) <= blocks_.span_of(block).cell_bytes) {
      result_.own_blocks.emplace(block, table_type);
      const AddressRange buckets{table.buckets, table.buckets + (kWordBytes << table.log_size)};
      MemoryCache(library_.target).for_each_word(buckets, [&](Address, Address first) {
        found += walk_chain(first, entry_type, visit);
      });
    }
    // In a core that was cut off, the missing pages are the cause to report.
    if (found != table.entries && library_.blind_spots.empty()) {
      library_.mismatch(
          fmt::format("it counts {} {}, but its table holds {}", table.entries, what, found));
    }
  }

 private:
  Library& library_;
  const BlockTable& blocks_;
  Finalization& result_;
  MemoryCache memory_;
};

}  // namespace

Finalization read_finalization(Library& library, const BlockTable& blocks) {
  Finalization result;
  TableReader reader(library, blocks, result);
  reader.walk_table(
      library.finalizers, "finalizers", "GC_finalizer_table", "GC_finalizer",
      [&](const Entry& entry) { result.finalizable.insert(blocks.find(~entry.key)); });
  reader.walk_chain(library.finalizer_queue, "GC_finalizer", [&](const Entry& entry) {
    result.awaiting_finalizer.insert(blocks.find(entry.key));
  });
  for (const HashTable* table : {&library.short_links, &library.long_links}) {
    reader.walk_table(*table, "disappearing links", "GC_link_table", "GC_disappearing_link",
                      [&](const Entry& entry) {
                        result.links.push_back({.slot = ~entry.key, .value = ~entry.hidden_object});
                      });
  }
  std::sort(result.links.begin(), result.links.end(),
            [](const WeakSlot& a, const WeakSlot& b) { return a.slot < b.slot; });
  return result;
}

}  // namespace inspector::boehm
