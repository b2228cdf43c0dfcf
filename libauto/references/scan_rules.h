// Where the pointers are in the blocks of some types: a map of their words says, or the program's
// mark procedure does. A rule applies to the blocks of its type that are marked as all pointers.
#pragma once

#include "libauto/heap/cell.h"
#include "libauto/heap/table.h"
#include "libauto/heap/word_map.h"
#include "libauto/references/types.h"

namespace libauto {

// It runs in a pause, on the thread that collects, and pushes what the block keeps alive.
using MarkProcedure = void (*)(void* block, std::size_t bytes, std::uintptr_t context);

struct ScanRule : format::ScanRuleEntry {
  // Visits the runs of words that the map names, never past the block's end.
  template <typename Visit>
  void for_each_mapped_range(Range block, const Visit& visit) const {
    const std::size_t step = period_words != 0 ? period_words * kWordBytes : block.size();
    for (Address element = block.begin; element < block.end; element += step) {
      const std::size_t words = std::min(map_bits, (block.end - element) / kWordBytes);
      for (std::size_t word = 0; word < words; ++word) {
        const std::size_t first = word;
        while (word < words && is_pointer(word)) ++word;
        if (word != first) visit(Range{element + first * kWordBytes, element + word * kWordBytes});
      }
    }
  }
  bool is_pointer(std::size_t word) const {
    return (pointer_to<const std::uint64_t>(map)[word / 64] >> word % 64 & 1) != 0;
  }

  // What the collector calls. `procedure` only tells an inspector whose code that leads to.
  MarkProcedure call;
  std::uintptr_t context;
};

constexpr bool may_have_scan_rule(std::uint8_t state) {
  return (state & format::kTypeMask) == format::kPointersOnly;
}

// Lookups take no lock, since no rule is ever changed or removed.
class ScanRules {
 public:
  explicit ScanRules(format::ZoneRecord& zone) : entries_(zone.scan_rules) {}

  // Under the classes' monitor, and before any block of the type exists. It copies the map.
  void add(ScanRule rule) {
    const std::size_t map_bytes = round_up(rule.map_bits, 64) / 8;
    if (map_bytes != 0) {
      rule.map =
          address_of(std::memcpy(allocate_metadata(map_bytes), pointer_to(rule.map), map_bytes));
    }
    entries_.add(rule);
    by_type_.add(rule.type, rule);
    if (rule.call != nullptr) poke(has_procedures_, true);
  }

  bool empty() const { return entries_.empty(); }
  bool has_procedures() const { return peek(has_procedures_); }
  // Null for a block without a rule.
  const ScanRule* of(const Cell& block) const {
    return may_have_scan_rule(peek(*block.state)) && !empty() ? by_type_.find(type_number_of(block))
                                                              : nullptr;
  }
  bool has_procedure(const Cell& block) const {
    const ScanRule* rule = of(block);
    return rule != nullptr && rule->call != nullptr;
  }

 private:
  Table<format::ScanRuleEntry> entries_;
  WordMap<ScanRule> by_type_;
  bool has_procedures_ = false;
};

}  // namespace libauto
