#include "debugger/render/growth.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace inspector {
namespace {

const char* sign(std::int64_t number) { return number < 0 ? "-" : "+"; }

}  // namespace

std::string format_count_change(std::int64_t count) {
  return sign(count) + format_count(std::abs(count));
}

std::string format_bytes_change(std::int64_t bytes) {
  return sign(bytes) + format_bytes(std::abs(bytes));
}

Table change_table(const std::string& heading, std::span<const Change> changes) {
  const bool has_malloc = std::ranges::any_of(changes, &Change::malloc_bytes);
  Table table = {.columns = {{"steady", Align::kRight},
                             {"rose", Align::kRight},
                             {"bytes", Align::kRight},
                             {"malloc", Align::kRight},
                             {"blocks", Align::kRight},
                             {"now", Align::kRight},
                             {heading}}};
  const auto growth_text = [](std::int64_t bytes) {
    return Text(format_bytes_change(bytes), bytes > 0 ? Style::kBad : Style::kGood);
  };
  for (const Change& change : changes) {
    const bool has_steps = change.history.size() > 2;
    table.add({has_steps ? growth_text(change.steady_bytes()) : "",
               has_steps ? fmt::format("{}/{}", change.rises(), change.history.size() - 1) : "",
               growth_text(change.bytes()),
               has_malloc ? growth_text(change.malloc_bytes()) : "",
               format_count_change(change.count()),
               format_count(change.after.count),
               {change.label, Style::kType}});
  }
  return table;
}

Table series_table(const Growth& growth) {
  Table table = {.columns = {{"resident", Align::kRight},
                             {"reachable", Align::kRight},
                             {"owned malloc", Align::kRight},
                             {"blocks", Align::kRight},
                             {"heap"}}};
  for (std::size_t i = 0; i < growth.points.size(); ++i) {
    const SeriesPoint& point = growth.points[i];
    const Reading& reading = growth.total.history[i];
    table.add({point.resident_bytes ? format_bytes(*point.resident_bytes) : "",
               format_bytes(reading.amount.bytes),
               growth.counts_malloc_bytes() ? format_bytes(reading.malloc_bytes) : "",
               format_count(reading.amount.count), point.name});
  }
  return table;
}

void write_fields_of(JsonWriter& json, const Change& change) {
  json.field("count_before", change.before.count).field("count_after", change.after.count);
  json.field("count_growth", change.count());
  json.field("bytes_before", change.before.bytes).field("bytes_after", change.after.bytes);
  json.field("bytes_growth", change.bytes());
}

void write_fields_of(JsonWriter& json, const Growth& growth) {
  const auto if_known = [&](auto bytes) {
    return growth.counts_malloc_bytes() ? std::optional(bytes) : std::nullopt;
  };
  const auto write_row = [&](const Change& change) {
    write_fields_of(json, change);
    if (growth.points.empty()) return;
    json.field("malloc_bytes_growth", if_known(change.malloc_bytes()));
    json.field("steady_bytes_growth", change.steady_bytes()).field("rises", change.rises());
    json.array("history", change.history, [&](const Reading& at) { json.value(at.all_bytes()); });
  };
  const auto list = [&](const char* key, const char* label_key, const std::vector<Change>& rows) {
    json.objects(key, rows, [&](const Change& change) {
      json.field(label_key, change.label);
      write_row(change);
    });
  };
  json.object("total", [&] { write_row(growth.total); });
  list("types", "type", growth.types);
  list("sites", "site", growth.sites);
  list("paths", "path", growth.paths);
  if (growth.points.empty()) return;
  json.objects("series", growth.points, [&](const SeriesPoint& point) {
    const Reading& reading = growth.total.history[&point - growth.points.data()];
    json.field("name", point.name).field("resident_bytes", point.resident_bytes);
    json.field("count", reading.amount.count).field("bytes", reading.amount.bytes);
    json.field("malloc_bytes", if_known(reading.malloc_bytes));
  });
}

}  // namespace inspector
