// Sorts blocks into the rows of a table by type: arrays of any length together, and blocks without
// a type by their allocation site, or failing that by their size.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "debugger/analysis/block_groups.h"
#include "debugger/analysis/labels.h"
#include "debugger/analysis/totals.h"

namespace inspector {

struct TypeRow {
  std::string type;  // Empty if unknown.
  std::string qualified_name;
  bool inferred = false;   // True if any of its blocks' types was inferred.
  std::string site;        // Only without a type.
  std::uint64_t size = 0;  // Only without a type or a site.
  bool in_malloc = false;

  std::string title() const;
};

// Ids are dense, and handed out as groups are first met.
class TypeRows {
 public:
  // An overlay's chunks that have no type make one row.
  TypeRows(const Heap& heap, Names& names)
      : heap_(heap), names_(names), first_chunk_(heap.first_chunk()) {}

  GroupId of(BlockId block) {
    const TypeId type = names_.type_of(block);
    const std::size_t index = std::size_t{type} * 2 + (block >= first_chunk_ ? 1 : 0);
    const bool is_known = index < by_type_.size() && by_type_[index] != kNoGroup;
    return is_known ? by_type_[index] : find_group(block, type, index);
  }
  // The group of every block.
  FlatArray<GroupId> of_all(Progress& progress);

  std::size_t size() const { return groups_.size(); }
  const TypeRow& operator[](GroupId group) const { return groups_[group]; }

 private:
  static constexpr GroupId kNoGroup = ~GroupId{0};

  GroupId find_group(BlockId block, TypeId type, std::size_t index);
  GroupId intern(const TypeRow& group);

  const Heap& heap_;
  Names& names_;
  BlockId first_chunk_;
  std::vector<TypeRow> groups_;
  std::map<std::string, GroupId> by_name_;
  std::vector<GroupId> by_type_;  // Two for each type: for its blocks, and for its chunks.
  std::unordered_map<SiteId, GroupId> by_site_;
  std::unordered_map<std::uint64_t, GroupId> by_size_;
};

struct TypeShare {
  TypeRow type;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
};

// The few rows that have the most bytes in `counter`, largest first.
std::vector<TypeShare> largest_types(const Counter& counter, const TypeRows& rows);

}  // namespace inspector
