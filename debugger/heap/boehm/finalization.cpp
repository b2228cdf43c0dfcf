#include "debugger/heap/boehm/finalization.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>

#include "debugger/heap/memory_cache.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector::boehm {
namespace {

// An entry of the table of disappearing links. An entry for a finalizer starts with the same words.
struct Entry {
  std::uint64_t key;  // A complemented address; in the queue, a plain one.
  Address next;
  std::uint64_t hidden_object;  // Of a link.
};

enum class Order : std::uint8_t { kUnknown, kUnordered, kOrdered, kOrderedIgnoringSelf };

// Whether the code of an exported function has `address` as an operand.
bool mentions(const Library& library, const char* function, Address address) {
  constexpr std::uint64_t kMostCodeBytes = 256;
  const std::optional<Symbol> symbol =
      library.symbols.find_in_module(library.arrays.begin, function);
  if (!symbol) return false;
  std::vector<std::byte> code(std::min(symbol->size, kMostCodeBytes));
  code.resize(library.target.read(symbol->address, code));
  return std::ranges::count(find_address_operands(code, symbol->address), address) != 0;
}

// An entry does not store its finalizer's order. It stores the procedure that marks from its block,
// which has no symbol. Each exported function that registers a finalizer passes on one such
// procedure, so we look for the function whose code mentions this one.
Order order_of(const Library& library, Address mark_procedure) {
  constexpr std::pair<const char*, Order> kWays[] = {
      {"GC_register_finalizer_no_order", Order::kUnordered},
      {"GC_register_finalizer_ignore_self", Order::kOrderedIgnoringSelf},
      {"GC_register_finalizer", Order::kOrdered},
      {"GC_register_finalizer_unreachable", Order::kOrdered}};
  for (const auto& [function, order] : kWays) {
    if (mark_procedure != 0 && mentions(library, function, mark_procedure)) return order;
  }
  return Order::kUnknown;
}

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
      visit(address, *entry);
      address = entry->next;
    }
    return count;
  }

  template <typename Visit>
  void walk_table(HashTable& table, std::string_view what, std::string_view table_type,
                  std::string_view entry_type, Visit visit) {
    std::uint64_t found = 0;
    const BlockId block = blocks_.find(table.buckets);
    // What its block has after the last bucket is zero.
    if (block != kNoBlock && !table.is_counted) {
      table.log_size = std::bit_width(blocks_.span_of(block).cell_bytes / kWordBytes) - 1;
    }
    if (block != kNoBlock && table.log_size < 32 &&
        (kWordBytes << table.log_size) <= blocks_.span_of(block).cell_bytes) {
      result_.own_blocks.emplace(block, table_type);
      const AddressRange buckets{table.buckets, table.buckets + (kWordBytes << table.log_size)};
      MemoryCache(library_.target).for_each_word(buckets, [&](Address, Address first) {
        found += walk_chain(first, entry_type, visit);
      });
    }
    if (!table.is_counted) table.entries = found;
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

Finalizer as_finalizer(const Library& library, const FinalizerEntry& entry, BlockId block) {
  const auto is_code = [&](Address address) {
    const Region* region = region_containing(library.target, address);
    return region != nullptr && region->executable;
  };
  if (entry.data != 0 && library.owns_code(entry.function)) {
    const auto wrapped = library.target.read_value<std::array<Address, 2>>(entry.data);
    if (wrapped && is_code((*wrapped)[0])) {
      return {.block = block, .function = (*wrapped)[0], .data = (*wrapped)[1]};
    }
  }
  return {.block = block, .function = entry.function, .data = entry.data};
}

Finalization read_finalization(Library& library, const BlockTable& blocks) {
  Finalization result;
  TableReader reader(library, blocks, result);
  MemoryCache memory(library.target, kPageBytes);
  std::map<Address, Order> orders;  // By mark procedure.
  const auto add_finalizer = [&](Address address, const Entry& entry) {
    const BlockId block = blocks.find(~entry.key);
    if (block == kNoBlock) return;
    result.finalizable.insert(block);
    const FinalizerEntry whole = memory.value<FinalizerEntry>(address).value_or(FinalizerEntry{});
    result.finalizers.push_back(as_finalizer(library, whole, block));
    const Address procedure = whole.mark_procedure;
    const auto [known, is_new] = orders.try_emplace(procedure);
    if (is_new) known->second = order_of(library, procedure);
    if (known->second == Order::kOrdered || known->second == Order::kOrderedIgnoringSelf) {
      result.ordered.push_back({block, known->second == Order::kOrderedIgnoringSelf});
    }
  };
  reader.walk_table(library.finalizers, "finalizers", "GC_finalizer_table", "GC_finalizer",
                    add_finalizer);
  if (std::ranges::any_of(orders,
                          [](const auto& each) { return each.second == Order::kUnknown; })) {
    library.blind_spots.emplace_back(
        "it cannot be told which finalizers are ordered, and a cycle of those is never freed");
  }
  reader.walk_chain(library.finalizer_queue, "GC_finalizer", [&](Address at, const Entry& entry) {
    const BlockId block = blocks.find(entry.key);
    if (block == kNoBlock) return;
    result.awaiting_finalizer.insert(block);
    const FinalizerEntry whole = memory.value<FinalizerEntry>(at).value_or(FinalizerEntry{});
    result.finalizers.push_back(as_finalizer(library, whole, block));
    result.finalizers.back().stage = Finalizer::Stage::kQueued;
  });
  for (HashTable* table : {&library.short_links, &library.long_links}) {
    reader.walk_table(*table, "disappearing links", "GC_link_table", "GC_disappearing_link",
                      [&](Address, const Entry& entry) {
                        result.links.push_back({.slot = ~entry.key, .value = ~entry.hidden_object});
                      });
  }
  std::ranges::sort(result.links, {}, &WeakSlot::slot);
  return result;
}

}  // namespace inspector::boehm
