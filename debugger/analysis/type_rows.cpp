#include "debugger/analysis/type_rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/support/format.h"

namespace inspector {

std::string TypeRow::title() const {
  if (type.empty() && in_malloc) return "<malloc memory>";
  if (type.empty() && !site.empty()) return fmt::format("<from {}>", site);
  return BlockLabel{.size = size, .type = type, .inferred = inferred}.title();
}

GroupId TypeRows::find_group(BlockId block, TypeId type, std::size_t index) {
  const bool in_malloc = block >= first_chunk_;
  if (type != kNoType || in_malloc) {
    TypeRow row{.in_malloc = in_malloc};
    if (type != kNoType) {
      const TypeName& name = names_.type(type);
      row.type = without_indexes(name.name);
      row.qualified_name = name.qualified_name;
      row.inferred = name.evidence == Evidence::kInferred;
    }
    if (index >= by_type_.size()) by_type_.resize(index + 1, kNoGroup);
    return by_type_[index] = intern(row);
  }
  if (const SiteId site = names_.site_of(block); site != kNoSite && !names_.site(site).empty()) {
    const auto [entry, is_new] = by_site_.try_emplace(site);
    if (is_new) entry->second = intern({.site = short_location(names_.site(site).front())});
    return entry->second;
  }
  const std::uint64_t size = heap_.extent(block).size();
  const auto [entry, is_new] = by_size_.try_emplace(size);
  if (is_new) entry->second = intern({.size = size});
  return entry->second;
}

FlatArray<GroupId> TypeRows::of_all(Progress& progress) {
  FlatArray<GroupId> all(heap_.block_count());
  for (BlockId block = 0; block < all.size(); ++block) {
    if (block % 16384 == 0) progress.step("sorting blocks by type", double(block) / all.size());
    all[block] = of(block);
  }
  return all;
}

GroupId TypeRows::intern(const TypeRow& group) {
  const std::string name = fmt::format("{}\n{}\n{}\n{}\n{}", group.type, group.qualified_name,
                                       group.site, group.size, group.in_malloc);
  const auto [entry, is_new] = by_name_.try_emplace(name, static_cast<GroupId>(groups_.size()));
  if (is_new) groups_.push_back(group);
  groups_[entry->second].inferred |= group.inferred;
  return entry->second;
}

std::vector<TypeShare> largest_types(const Counter& counter, const TypeRows& rows) {
  constexpr std::size_t kMostTypes = 3;
  std::vector<TypeShare> shares;
  for (const Totals& row : counter.groups()) {
    shares.push_back({rows[row.group], row.live.count, row.live.bytes});
  }
  std::stable_sort(shares.begin(), shares.end(),
                   [](const TypeShare& a, const TypeShare& b) { return a.bytes > b.bytes; });
  shares.resize(std::min(shares.size(), kMostTypes));
  return shares;
}

}  // namespace inspector
