#include "debugger/audit/growth.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string_view>

namespace inspector::audit {
namespace {

// The tallies that the other side has no label for, by stem. Null where several share a stem.
std::map<std::string_view, const Tally*> moved(const std::vector<Tally>& side,
                                               const std::vector<Tally>& other) {
  std::vector<std::string_view> labels;
  for (const Tally& tally : other) labels.push_back(tally.label);
  std::sort(labels.begin(), labels.end());
  std::map<std::string_view, const Tally*> by_stem;
  for (const Tally& tally : side) {
    if (tally.stem.empty() || std::binary_search(labels.begin(), labels.end(), tally.label))
      continue;
    const auto [entry, is_new] = by_stem.try_emplace(tally.stem, &tally);
    if (!is_new) entry->second = nullptr;
  }
  return by_stem;
}

std::vector<Change> changes(const std::vector<Tally>& before, const std::vector<Tally>& after) {
  std::map<std::string_view, Change> by_label;
  for (const Tally& tally : after) {
    by_label[tally.label] = {.label = tally.label, .after = tally.amount, .example = tally.example};
  }
  // An edit higher up in a file moves a site; that is neither growth nor shrinkage.
  auto gone = moved(before, after);
  auto arrived = moved(after, before);
  for (const Tally& tally : before) {
    const Tally* successor = gone[tally.stem] == &tally ? arrived[tally.stem] : nullptr;
    const std::string& label = successor != nullptr ? successor->label : tally.label;
    by_label[label].label = label;
    by_label[label].before = tally.amount;
  }

  std::vector<Change> list;
  for (auto& [label, change] : by_label) {
    if (change.count() != 0 || change.bytes() != 0) list.push_back(std::move(change));
  }
  std::stable_sort(list.begin(), list.end(),
                   [](const Change& a, const Change& b) { return a.bytes() > b.bytes(); });
  return list;
}

const char* sign(std::int64_t number) { return number < 0 ? "-" : "+"; }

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

std::string format_count_change(std::int64_t count) {
  return sign(count) + format_count(std::abs(count));
}

std::string format_bytes_change(std::int64_t bytes) {
  return sign(bytes) + format_bytes(std::abs(bytes));
}

Table change_table(const std::string& heading, std::span<const Change> changes) {
  Table table = {
      .columns = {
          {"bytes", Align::kRight}, {"blocks", Align::kRight}, {"now", Align::kRight}, {heading}}};
  for (const Change& change : changes) {
    table.add(
        {{format_bytes_change(change.bytes()), change.bytes() > 0 ? Style::kBad : Style::kGood},
         format_count_change(change.count()),
         format_count(change.after.count),
         {change.label, Style::kType}});
  }
  return table;
}

void write_change_fields(JsonWriter& json, const Change& change) {
  json.field("count_before", change.before.count).field("count_after", change.after.count);
  json.field("count_growth", change.count());
  json.field("bytes_before", change.before.bytes).field("bytes_after", change.after.bytes);
  json.field("bytes_growth", change.bytes());
}

void write_growth_fields(JsonWriter& json, const Growth& growth) {
  const auto list = [&](const char* key, const char* label_key, const std::vector<Change>& rows) {
    json.objects(key, rows, [&](const Change& change) {
      write_change_fields(json.field(label_key, change.label), change);
    });
  };
  json.object("total", [&] { write_change_fields(json, growth.total); });
  list("types", "type", growth.types);
  list("sites", "site", growth.sites);
  list("paths", "path", growth.paths);
}

}  // namespace inspector::audit
