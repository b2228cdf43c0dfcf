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

// A row for each label in the first census or the last, with what each census has for it.
std::vector<Change> changes(std::span<const Census* const> series,
                            std::vector<CensusRow> Census::*table, bool counts_malloc) {
  const std::vector<CensusRow>& last = series.back()->*table;
  std::map<std::string_view, Change> by_label;
  for (const CensusRow& row : last)
    by_label[row.label] = {.label = row.label, .example = row.example};
  for (std::size_t point = 0; point < series.size(); ++point) {
    const std::vector<CensusRow>& rows = series[point]->*table;
    // An edit higher up in a file moves a site; that is neither growth nor shrinkage.
    auto gone = moved(rows, last);
    auto arrived = moved(last, rows);
    for (const CensusRow& row : rows) {
      const CensusRow* successor = gone[row.stem] == &row ? arrived[row.stem] : nullptr;
      const std::string& label = successor != nullptr ? successor->label : row.label;
      if (point != 0 && !by_label.contains(label)) continue;
      Change& change = by_label[label];
      change.label = label;
      change.history.resize(series.size());
      change.history[point] = {row.amount, counts_malloc ? row.malloc_bytes : 0};
    }
  }

  std::vector<Change> list;
  for (auto& [label, change] : by_label) {
    change.before = change.history.front().amount;
    change.after = change.history.back().amount;
    if (change.count() != 0 || change.bytes() != 0 || change.malloc_bytes() != 0) {
      list.push_back(std::move(change));
    }
  }
  std::ranges::stable_sort(list, std::greater(), [](const Change& change) {
    return std::pair(change.steady_bytes(), change.bytes() + change.malloc_bytes());
  });
  return list;
}

Growth compare_all(std::span<const Census* const> series, bool counts_malloc) {
  const auto lacks_sites = [](const Census* one) {
    return one->sites.empty() && one->total.count != 0;
  };
  Growth growth = {.total = {.before = series.front()->total, .after = series.back()->total},
                   .types = changes(series, &Census::types, counts_malloc),
                   .paths = changes(series, &Census::paths, counts_malloc)};
  if (std::ranges::none_of(series, lacks_sites)) {
    growth.sites = changes(series, &Census::sites, counts_malloc);
  }
  for (const Census* census : series) {
    growth.total.history.push_back({census->total, counts_malloc ? census->malloc_bytes : 0});
  }
  return growth;
}

std::int64_t step_at(const std::vector<Reading>& history, std::size_t point) {
  return static_cast<std::int64_t>(history[point].all_bytes() - history[point - 1].all_bytes());
}

}  // namespace

std::int64_t Change::malloc_bytes() const {
  if (history.empty()) return 0;
  return static_cast<std::int64_t>(history.back().malloc_bytes - history.front().malloc_bytes);
}

std::int64_t Change::steady_bytes() const {
  const std::int64_t whole = bytes() + malloc_bytes();
  if (history.size() < 3) return whole;
  std::int64_t largest = 0;
  for (std::size_t point = 1; point < history.size(); ++point) {
    largest = std::max(largest, step_at(history, point));
  }
  return whole - largest;
}

std::size_t Change::rises() const {
  std::size_t steps = 0;
  for (std::size_t point = 1; point < history.size(); ++point) steps += step_at(history, point) > 0;
  return steps;
}

bool Growth::counts_malloc_bytes() const {
  return !points.empty() && std::ranges::all_of(points, &SeriesPoint::knows_malloc_bytes);
}

void Growth::keep_at_most(std::size_t rows) {
  for (auto* list : {&types, &sites, &paths}) list->resize(std::min(list->size(), rows));
}

Growth compare(const Census& before, const Census& after) {
  const Census* const both[] = {&before, &after};
  return compare_all(both, /*counts_malloc=*/false);
}

Growth compare_series(std::vector<SeriesPoint> points, std::span<const Census> censuses) {
  std::vector<const Census*> series;
  for (const Census& census : censuses) series.push_back(&census);
  Growth growth = compare_all(series, Growth{.points = points}.counts_malloc_bytes());
  growth.points = std::move(points);
  return growth;
}

}  // namespace inspector
