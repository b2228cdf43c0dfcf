// stats: each zone's size, its collector's phase and its counters.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "debugger/analysis/totals.h"
#include "debugger/commands/command.h"
#include "debugger/render/labels.h"

namespace inspector {
namespace {

struct ZoneStats {
  std::uint32_t number = 0;
  Zone zone;
  Amount blocks;
  std::array<std::uint64_t, static_cast<std::size_t>(RootKind::kFinalizer) + 1> roots = {};
};

std::string spaced(std::string_view key) {
  std::string words(key);
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::vector<Text> figure_cells(const Figure& figure) {
  const std::string_view key = figure.key;
  if (key.ends_with("_bytes")) {
    return {spaced(key.substr(0, key.size() - 6)), format_bytes(figure.value)};
  }
  if (constexpr std::string_view kUnit = "_microseconds"; key.ends_with(kUnit)) {
    return {spaced(key.substr(0, key.size() - kUnit.size())),
            fmt::format("{:.2f} ms", static_cast<double>(figure.value) / 1000)};
  }
  return {spaced(key), format_count(figure.value)};
}

bool has_figure(const Zone& zone, std::string_view key) {
  return std::ranges::count(zone.figures, key, &Figure::key) != 0;
}

// These two figures are flags, which the text puts in words.
bool is_about_tracking(const Figure& figure) {
  return figure.key == "tracks_pages" || figure.key == "cannot_track_pages";
}

const char* describe_marking(const Zone& zone) {
  if (has_figure(zone, "tracks_pages")) return "concurrent, while the kernel tracks written pages";
  if (!has_figure(zone, "cannot_track_pages")) return "in one pause";
  return "in one long pause, because the kernel does not track written pages";
}

struct StatsResult : Result {
  std::string collector;
  std::string source;
  std::vector<ZoneStats> zones;
  Amount total;

  void write_text(TextWriter& text) const override {
    text.line({fmt::format("{} in {}: {}, {}", collector, source, counted(total.count, "block"),
                           format_bytes(total.bytes)),
               Style::kBold});
    for (const ZoneStats& stats : zones) {
      const Zone& zone = stats.zone;
      text.gap();
      text.line(fmt::format("zone {} ", stats.number) +
                Text(fmt::format("\"{}\"", zone.name), Style::kName) +
                fmt::format(": {}, {}, {}, {}", zone.mode, zone.phase,
                            counted(stats.blocks.count, "block"),
                            format_bytes(stats.blocks.bytes)));
      if (has_figure(zone, "disable_count")) {
        text.line({"collection is disabled: nothing is freed until it is enabled", Style::kWarning},
                  2);
      }
      if (zone.mode == "plain") text.line(std::string("marking: ") + describe_marking(zone), 2);
      std::string roots;
      for (std::size_t kind = 0; kind < stats.roots.size(); ++kind) {
        if (stats.roots[kind] == 0) continue;
        roots += fmt::format("{}{} {}", roots.empty() ? "" : ", ", format_count(stats.roots[kind]),
                             spaced(root_kind_name(static_cast<RootKind>(kind))));
      }
      text.line("roots: " + (roots.empty() ? "none" : roots), 2);

      Table table{{{}, {"", Align::kRight}, {}, {"", Align::kRight}}};
      std::vector<Figure> figures = zone.figures;
      std::erase_if(figures, is_about_tracking);
      const std::size_t rows = (figures.size() + 1) / 2;
      for (std::size_t row = 0; row < rows; ++row) {
        table.add(figure_cells(figures[row]));
        if (row + rows >= figures.size()) continue;
        const std::vector<Text> beside = figure_cells(figures[row + rows]);
        table.rows.back().insert(table.rows.back().end(), {"    " + beside[0], beside[1]});
      }
      text.table(table, 2);
    }
  }

  void write_json(JsonWriter& json) const override {
    json.field("collector", collector)
        .field("block_count", total.count)
        .field("bytes", total.bytes);
    json.objects("zones", zones, [&](const ZoneStats& stats) {
      json.field("number", stats.number).field("name", stats.zone.name);
      json.field("mode", stats.zone.mode).field("phase", stats.zone.phase);
      json.field("block_count", stats.blocks.count).field("bytes", stats.blocks.bytes);
      json.object("roots", [&] {
        for (std::size_t kind = 0; kind < stats.roots.size(); ++kind) {
          json.field(root_kind_name(static_cast<RootKind>(kind)), stats.roots[kind]);
        }
      });
      json.object("figures", [&] {
        for (const Figure& figure : stats.zone.figures) json.field(figure.key, figure.value);
      });
    });
  }
};

std::unique_ptr<Result> run(Request& request) {
  Session& session = request.session();
  const Heap& heap = session.heap();
  auto result = std::make_unique<StatsResult>();
  result->collector = heap.collector_name();
  result->source = session.has_target() ? session.target().description() : "a snapshot";
  std::vector<ZoneStats>& zones = result->zones;
  for (const Zone& zone : heap.zones()) {
    zones.push_back({static_cast<std::uint32_t>(zones.size()), zone});
  }
  for_each_size(heap, session.progress(), [&](BlockId block, std::uint64_t size) {
    zones.at(heap.block(block).zone).blocks += {1, size};
  });
  for (const Root& root : heap.roots()) {
    ++zones.at(heap.block(root.block).zone).roots.at(static_cast<std::size_t>(root.kind));
  }
  if (const auto wanted = request.zone()) zones = {zones[*wanted]};
  for (const ZoneStats& stats : zones) result->total += stats.blocks;
  result->warn_of_each("these counts may fall short: ", heap.blind_spots());
  return result;
}

}  // namespace

Command stats_command() {
  return {.name = "stats",
          .brief = "each zone's size, collector phase and counters",
          .description = "Blocks and bytes include garbage that no collection has found yet.",
          .example = "stats",
          .run = run};
}

}  // namespace inspector
