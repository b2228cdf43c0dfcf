// Which words of a block are scanned: by an object's registered class, by the zone's layout
// callback, or by the scan rule of the block's type.
#pragma once

#include "auto_zone.h"
#include "libauto/heap/cell.h"
#include "libauto/heap/table.h"
#include "libauto/heap/word_map.h"
#include "libauto/references/scan_rules.h"

namespace libauto {

using Layout = const unsigned char*;

// Whether a block in this state can have a layout.
constexpr bool may_have_layout(std::uint8_t state) {
  return (state & format::kTypeMask) == format::kObject;
}

// Visits the runs of words that a layout scans, never past the block's end.
template <typename Visit>
void for_each_scanned_range(Range block, Layout layout, const Visit& visit) {
  Address next = block.begin;
  for (; layout != nullptr && *layout != 0 && next < block.end; ++layout) {
    const Address begin = std::min(next + (*layout >> 4) * kWordBytes, block.end);
    next = std::min(begin + (*layout & 15) * kWordBytes, block.end);
    if (begin < next) visit(Range{begin, next});
  }
  if (next < block.end) visit(Range{next, block.end});
}

// Lookups take no lock. That is safe because no entry is ever removed, and outgrown arrays are not
// freed.
class ClassTable {
 public:
  ClassTable(format::ZoneRecord& zone, const auto_collection_control_t& control)
      : monitor(zone.name, "classes"),
        rules(zone),
        zone_(reinterpret_cast<auto_zone_t*>(&zone)),
        control_(control),
        entries_(zone.classes, Table<format::ClassEntry>::kKeepOld) {}

  void register_class(Address class_word, const char* name, Layout layout, Layout weak_layout);

  bool has_layouts() const {
    return !entries_.empty() || peek(control_.layout_for_address) != nullptr;
  }
  // These three may call the program in a pause or a Busy section. An exception would leave marking
  // half done, so it ends the process. A null layout means that all of the object is scanned.
  Layout layout_of(Address object) noexcept;
  Layout weak_layout_of(Address object) const noexcept;
  const char* name_of(Address object) const noexcept;

  // Visits the words of any block that the collector follows. For a block with a mark procedure
  // that is all of them, and the caller must see to what the procedure finds elsewhere.
  template <typename Visit>
  void for_each_scanned_range(const Cell& block, const Visit& visit) {
    const std::uint8_t state = peek(*block.state);
    if ((state & format::kUnscanned) != 0) return;
    if (const ScanRule* rule = rules.of(block); rule != nullptr && rule->call == nullptr) {
      return rule->for_each_mapped_range(block.range(), visit);
    }
    const Layout layout = may_have_layout(state) ? layout_of(block.address) : nullptr;
    libauto::for_each_scanned_range(block.range(), layout, visit);
  }

  Monitor monitor;
  ScanRules rules;

 private:
  format::ClassEntry* find(Address class_word) const;
  void add(const format::ClassEntry& entry);
  void remember_answer(Address object, Address class_word, Layout layout);

  auto_zone_t* zone_;
  const auto_collection_control_t& control_;
  Table<format::ClassEntry> entries_;
  WordMap<std::size_t> indexes_;  // Of entries, by class word.
  std::size_t remembered_answers_ = 0;
};

}  // namespace libauto
