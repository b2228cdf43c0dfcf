#include "debugger/render/growth.h"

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

void write_fields_of(JsonWriter& json, const Change& change) {
  json.field("count_before", change.before.count).field("count_after", change.after.count);
  json.field("count_growth", change.count());
  json.field("bytes_before", change.before.bytes).field("bytes_after", change.after.bytes);
  json.field("bytes_growth", change.bytes());
}

void write_fields_of(JsonWriter& json, const Growth& growth) {
  const auto list = [&](const char* key, const char* label_key, const std::vector<Change>& rows) {
    json.objects(key, rows, [&](const Change& change) {
      write_fields_of(json.field(label_key, change.label), change);
    });
  };
  json.field("total", growth.total);
  list("types", "type", growth.types);
  list("sites", "site", growth.sites);
  list("paths", "path", growth.paths);
}

}  // namespace inspector
