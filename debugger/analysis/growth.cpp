#include "debugger/analysis/growth.h"

#include <algorithm>
#include <map>
#include <string_view>

namespace inspector {
namespace {

// The rows of `side` whose label `other` lacks, by stem. An entry is null if several share the
// stem.
std::map<std::string_view, const CensusRow*> moved(const std::vector<CensusRow>& side,
                                                   const std::vector<CensusRow>& other) {
  std::vector<std::string_view> labels;
  for (const CensusRow& row : other) labels.push_back(row.label);
  std::sort(labels.begin(), labels.end());
  std::map<std::string_view, const CensusRow*> by_stem;
  for (const CensusRow& row : side) {
    if (row.stem.empty() || std::binary_search(labels.begin(), labels.end(), row.label)) continue;
    const auto [entry, is_new] = by_stem.try_emplace(row.stem, &row);
    if (!is_new) entry->second = nullptr;
  }
  return by_stem;
}

std::vector<Change> changes(const std::vector<CensusRow>& before,
                            const std::vector<CensusRow>& after) {
  std::map<std::string_view, Change> by_label;
  for (const CensusRow& row : after) {
    by_label[row.label] = {.label = row.label, .after = row.amount, .example = row.example};
  }
  // An edit higher up in a file moves a site; that is neither growth nor shrinkage.
  auto gone = moved(before, after);
  auto arrived = moved(after, before);
  for (const CensusRow& row : before) {
    const CensusRow* successor = gone[row.stem] == &row ? arrived[row.stem] : nullptr;
    const std::string& label = successor != nullptr ? successor->label : row.label;
    by_label[label].label = label;
    by_label[label].before = row.amount;
  }

  std::vector<Change> list;
  for (auto& [label, change] : by_label) {
    if (change.count() != 0 || change.bytes() != 0) list.push_back(std::move(change));
  }
  std::stable_sort(list.begin(), list.end(),
                   [](const Change& a, const Change& b) { return a.bytes() > b.bytes(); });
  return list;
}

}  // namespace

void Growth::keep_at_most(std::size_t rows) {
  for (auto* list : {&types, &sites, &paths}) list->resize(std::min(list->size(), rows));
}

Growth compare(const Census& before, const Census& after) {
  const auto lacks_sites = [](const Census& side) {
    return side.sites.empty() && side.total.count != 0;
  };
  Growth growth = {.total = {.before = before.total, .after = after.total},
                   .types = changes(before.types, after.types),
                   .paths = changes(before.paths, after.paths)};
  if (!lacks_sites(before) && !lacks_sites(after))
    growth.sites = changes(before.sites, after.sites);
  return growth;
}

}  // namespace inspector
