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
  // Ids from `first_chunk` on are an overlay's chunks. Those without a type make one row.
  explicit TypeRows(Names& names, BlockId first_chunk = kNoBlock)
      : names_(names), first_chunk_(first_chunk) {}

  GroupId of(BlockId block, std::uint64_t size);
  // The group of every block.
  FlatArray<GroupId> of_all(const Heap& heap, Progress& progress);

  std::size_t size() const { return groups_.size(); }
  const TypeRow& operator[](GroupId group) const { return groups_[group]; }

 private:
  GroupId intern(const TypeRow& group);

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
