#include "debugger/commands/common/census.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "debugger/commands/common/options.h"
#include "debugger/render/type_rows.h"

namespace inspector {

std::vector<Text> Totals::cells() const {
  return {format_bytes(bytes),
          format_count(count),
          retained_bytes ? format_bytes(*retained_bytes) : "",
          {unreachable_count == 0 ? "" : format_count(unreachable_count), Style::kFaint}};
}

void Totals::write_fields(JsonWriter& json) const {
  json.field("count", count).field("bytes", bytes).field("retained_bytes", retained_bytes);
  json.field("unreachable_count", unreachable_count).field("unreachable_bytes", unreachable_bytes);
}

void Census::write_headline(TextWriter& text) const {
  Text line(fmt::format("{} live in {}", format_bytes(all.bytes), counted(all.count, "block")),
            Style::kBold);
  line += ignoring_clause(ignored);
  if (all.unreachable_count != 0) {
    line += fmt::format("; {} unreachable in {}", format_bytes(all.unreachable_bytes),
                        counted(all.unreachable_count, "block"));
  }
  text.line(line);
}

void Census::write_fields(JsonWriter& json) const {
  json.object("total", [&] { all.write_fields(json); });
  json.field("ignored", ignored).field("count", group_count);
}

std::vector<Column> census_columns(const std::string& last) {
  return {{"bytes", Align::kRight},
          {"blocks", Align::kRight},
          {"keep alive", Align::kRight},
          {"unreachable", Align::kRight},
          {last}};
}

std::vector<Option> census_options(std::string_view rows) {
  return {{"--sort", "KEY", "by bytes, count or retained (bytes)"},
          sizes_option(),
          ignore_option(),
          limit_option(rows)};
}

void check_census_options(const Request& request) {
  const std::string sort = request.value("--sort").value_or("bytes");
  if (sort != "bytes" && sort != "count" && sort != "retained") {
    throw UsageError(fmt::format("--sort takes bytes, count or retained, not '{}'", sort));
  }
}

Census take_census(Request& request, Result& result, std::span<const std::uint32_t> group_of,
                   std::size_t group_count) {
  View view(request, result);
  const Heap& heap = view.heap();
  const bool all_may_live = !heap.blind_spots().empty();
  for (const std::string& spot : heap.blind_spots()) {
    result.warnings.push_back("every block counts as live: " + spot);
  }
  const Reachability* reachability = all_may_live ? nullptr : &view.reachability();
  const std::optional<std::uint32_t> zone = request.zone();

  Census census{.rows = std::vector<Totals>(group_count), .ignored = view.ignored()};
  // The other zones' blocks go in one more group, so that they add to no retained size.
  FlatArray<std::uint32_t> group_in_zone(zone ? group_of.size() : 0);
  for_each_size(heap, view.progress(), [&](BlockId block, std::uint64_t size) {
    if (zone) {
      const bool is_elsewhere = heap.block(block).zone != *zone;
      group_in_zone[block] =
          is_elsewhere ? static_cast<std::uint32_t>(group_count) : group_of[block];
      if (is_elsewhere) return;
    }
    const bool is_live = all_may_live || reachability->reachable(block);
    for (Totals* totals : {&census.rows[group_of[block]], &census.all}) {
      ++(is_live ? totals->count : totals->unreachable_count);
      (is_live ? totals->bytes : totals->unreachable_bytes) += size;
    }
  });
  if (census.all.unreachable_count != 0) certainty_of(view.session()).add_warnings(result);
  if (zone) group_of = {group_in_zone.data(), group_in_zone.size()};

  const std::string sort = request.value("--sort").value_or("bytes");
  std::vector<std::uint64_t> retained;
  if (sort == "retained" || wants_retained_sizes(request)) {
    retained = view.dominators().retained_by_group(group_of, group_count + 1);
  }
  for (std::uint32_t group = 0; group < group_count; ++group) {
    census.rows[group].group = group;
    if (!retained.empty()) census.rows[group].retained_bytes = retained[group];
  }
  std::erase_if(census.rows,
                [](const Totals& row) { return row.count + row.unreachable_count == 0; });
  const auto weight = [by_count = sort == "count",
                       by_retained = sort == "retained"](const Totals& row) {
    return std::tuple(by_count      ? row.count
                      : by_retained ? *row.retained_bytes
                                    : 0,
                      row.bytes, row.unreachable_bytes);
  };
  std::stable_sort(census.rows.begin(), census.rows.end(),
                   [&](const Totals& a, const Totals& b) { return weight(a) > weight(b); });
  census.group_count = census.rows.size();
  census.rows.resize(std::min(census.group_count, read_limit(request)));
  return census;
}

}  // namespace inspector
