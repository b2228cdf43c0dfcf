#include "debugger/commands/common/group_table.h"

#include <fmt/core.h>

#include "debugger/commands/common/options.h"
#include "debugger/render/facts.h"

namespace inspector {

void GroupTable::write_headline(TextWriter& text) const {
  const Amount live = totals.all.live;
  const Amount unreachable = totals.all.unreachable;
  Text line(fmt::format("{} live in {}", format_bytes(live.bytes), counted(live.count, "block")),
            Style::kBold);
  line += ignoring_clause(ignored);
  if (unreachable.count != 0) {
    line += fmt::format("; {} unreachable in {}", format_bytes(unreachable.bytes),
                        counted(unreachable.count, "block"));
  }
  text.line(line);
}

void GroupTable::write_fields(JsonWriter& json) const {
  json.object("total", [&] { write_totals(json, totals.all); });
  json.field("ignored", ignored).field("count", totals.group_count);
}

std::vector<Column> group_columns(const std::string& last) {
  return {{"bytes", Align::kRight},
          {"blocks", Align::kRight},
          {"keep alive", Align::kRight},
          {"unreachable", Align::kRight},
          {last}};
}

std::vector<Text> cells_of(const Totals& row) {
  return {format_bytes(row.live.bytes),
          format_count(row.live.count),
          row.retained ? format_retained(*row.retained) : "",
          {row.unreachable.count == 0 ? "" : format_count(row.unreachable.count), Style::kFaint}};
}

void write_totals(JsonWriter& json, const Totals& row) {
  json.field("count", row.live.count).field("bytes", row.live.bytes);
  write_retained(json, row.retained);
  json.field("unreachable_count", row.unreachable.count);
  json.field("unreachable_bytes", row.unreachable.bytes);
}

std::vector<Option> group_table_options(std::string_view rows) {
  return {{"--sort", "KEY", "by bytes, count or retained (bytes)"},
          sizes_option(),
          ignore_option(),
          limit_option(rows)};
}

TotalsOrder read_group_order(const Request& request) {
  const std::string sort = request.value("--sort").value_or("bytes");
  if (sort == "bytes") return TotalsOrder::kBytes;
  if (sort == "count") return TotalsOrder::kCount;
  if (sort == "retained") return TotalsOrder::kRetainedBytes;
  throw UsageError(fmt::format("--sort takes bytes, count or retained, not '{}'", sort));
}

GroupTable make_group_table(Request& request, Result& result, std::span<const GroupId> group_of) {
  View& view = request.view();
  const std::vector<std::string> blind_spots = view.certainty().blind_spots;
  result.warn_of_each("every block counts as live: ", blind_spots);
  HeapTotals totals = add_up_heap(view, group_of,
                                  {.zone = request.zone(),
                                   .order = read_group_order(request),
                                   .limit = read_limit(request),
                                   .wants_retained_bytes = wants_retained_sizes(request),
                                   .counts_all_as_live = !blind_spots.empty()});
  if (totals.all.unreachable.count != 0) warn_of(view.certainty(), result);
  return {std::move(totals), view.ignored()};
}

}  // namespace inspector
