#include "debugger/audit/limits.h"

#include <fmt/core.h>

#include <algorithm>

namespace inspector::audit {
namespace {

constexpr std::size_t kMostExamples = 3;
constexpr std::size_t kMostGrowthRows = 6;

// "3 Document blocks held through g_cache"
std::string describe(const Selection& selection, const std::string& count, bool is_one) {
  std::string text = count;
  if (selection.retained) text += " retained";
  if (selection.tracked) text += " tracked";
  if (!selection.type.empty()) text += " " + selection.type;
  text += is_one ? " block" : " blocks";
  if (!selection.site.empty()) text += " from " + selection.site;
  for (const std::string& condition : selection.where) {
    text += (&condition == selection.where.data() ? " where " : " and ") + condition;
  }
  if (!selection.held_through.empty()) text += " held through " + selection.held_through;
  return text;
}

constexpr std::uint64_t kUnbounded = ~std::uint64_t{0};

struct Bounds {
  std::uint64_t least = 0;
  std::uint64_t most = kUnbounded;

  Outcome against(std::uint64_t limit) const {
    return least > limit   ? Outcome::kFailed
           : most <= limit ? Outcome::kPassed
                           : Outcome::kUndecided;
  }
  Bounds gain_from(const Bounds& then) const {
    return {least - std::min(least, then.most),
            most == kUnbounded ? most : most - std::min(most, then.least)};
  }
};

// `sure` and `unsure` are what the two kinds of block add up to.
Bounds bounds_of(const Doubts& counted, std::uint64_t sure, std::uint64_t unsure) {
  return {counted.may_count_too_many ? 0 : sure,
          counted.blind_spots.empty() ? sure + unsure : kUnbounded};
}

// Says why the bounds differ. It leaves blind spots to the caller, which always reports those.
void add_doubts(Verdict& verdict, const Doubts& counted, std::string_view when,
                std::string_view limit) {
  if (!counted.why_unsure.empty()) {
    add_finding(
        verdict, Outcome::kUndecided,
        fmt::format("{}{}, and {} that may count could break {}: {}", when, counted.why_unsure,
                    inspector::counted(counted.unsure.count, "block"), limit, counted.cure));
  }
  if (counted.may_count_too_many) {
    add_finding(verdict, Outcome::kUndecided,
                fmt::format("{}names that `ignore` or an [[allow]] needs may be missing", when));
  }
}

MallocBytes measure_malloc(const Chosen& chosen, const Retained& sure) {
  MallocBytes bytes{sure.malloc_bytes};
  if (chosen.unsure.count != 0) bytes.unsure = retained_by(chosen, true).malloc_bytes - bytes.sure;
  bytes.why_unknown = chosen.view->why_malloc_bytes_may_be_more();
  return bytes;
}

Bounds bounds_of(const Doubts& counted, const MallocBytes& bytes) {
  Bounds bounds = bounds_of(counted, bytes.sure, bytes.unsure);
  if (!bytes.why_unknown.empty()) bounds.most = kUnbounded;
  // A reference that was missed may hold the same memory from elsewhere.
  if (!counted.blind_spots.empty()) bounds.least = 0;
  return bounds;
}

// Exact where rounding would make a size look equal to its limit.
std::string format_size_against(std::uint64_t bytes, std::uint64_t other) {
  const bool looks_equal = bytes != other && format_bytes(bytes) == format_bytes(other);
  return looks_equal ? format_count(bytes) + " B" : format_bytes(bytes);
}

}  // namespace

void add_finding(Verdict& verdict, Outcome outcome, std::string finding) {
  auto& findings = verdict.findings;
  findings.insert(outcome > verdict.outcome ? findings.begin() : findings.end(),
                  std::move(finding));
  verdict.outcome = std::max(verdict.outcome, outcome);
}

Start take_start(const Rule& rule, const Chosen& chosen) {
  return {static_cast<const Doubts&>(chosen), take_census(*chosen.view, chosen.blocks),
          rule.max_malloc_bytes_growth ? measure_malloc(chosen, retained_by(chosen, false))
                                       : MallocBytes()};
}

void check_limits(Verdict& verdict, const Rule& rule, const Chosen& chosen, const Start* start) {
  const Amount sure = chosen.amount;
  const Bounds count = bounds_of(chosen, sure.count, chosen.unsure.count);
  const Bounds bytes = bounds_of(chosen, sure.bytes, chosen.unsure.bytes);
  verdict.amount = sure;
  const std::string blocks = describe(rule.selection, format_count(sure.count), sure.count == 1);

  // The figures are added at the end, so that the reason for an undecided verdict is read first.
  std::vector<std::pair<Outcome, std::string>> figures;
  std::string undecided_limit;
  bool is_malloc_undecided = false;
  const auto check = [&](const char* key, std::uint64_t limit, Bounds bounds,
                         const std::string& found) {
    const bool is_size = std::string_view(key).find("bytes") != std::string_view::npos;
    const Outcome outcome = bounds.against(limit);
    if (outcome == Outcome::kUndecided) undecided_limit = key;
    is_malloc_undecided |= undecided_limit.starts_with("max_malloc");
    figures.emplace_back(
        outcome,
        fmt::format("{}{}; {} is {}", outcome == Outcome::kUndecided ? "as far as is known, " : "",
                    found, key,
                    is_size ? format_size_against(limit, bounds.least) : format_count(limit)));
  };
  if (const auto limit = rule.max_count) check("max_count", *limit, count, blocks + " reachable");
  if (const auto limit = rule.max_bytes) {
    check("max_bytes", *limit, bytes,
          fmt::format("{} in {}", format_size_against(sure.bytes, *limit), blocks));
  }
  const bool limits_malloc = rule.max_malloc_bytes || rule.max_malloc_bytes_growth;
  if (rule.max_retained_bytes || limits_malloc) verdict.retained = retained_by(chosen, false);
  const MallocBytes malloc =
      limits_malloc ? measure_malloc(chosen, *verdict.retained) : MallocBytes();
  if (const auto limit = rule.max_malloc_bytes) {
    check("max_malloc_bytes", *limit, bounds_of(chosen, malloc),
          fmt::format("{} of malloc memory kept alive by {}",
                      format_size_against(malloc.sure, *limit), blocks));
  }
  if (const auto limit = rule.max_retained_bytes) {
    const std::uint64_t kept = verdict.retained->bytes;
    Bounds bounds = bounds_of(
        chosen, kept, chosen.unsure.count == 0 ? 0 : retained_by(chosen, true).bytes - kept);
    // A reference that was missed may hold any of the other blocks too.
    if (!chosen.blind_spots.empty()) bounds.least = bytes.least;
    check("max_retained_bytes", *limit, bounds,
          fmt::format("{} kept alive by {}", format_size_against(kept, *limit), blocks));
  }
  if (start != nullptr) {
    const Change change = {.before = start->census.total, .after = sure};
    const std::string& since = rule.since.empty() ? rule.baseline : rule.since;
    verdict.growth = {.total = change};
    if (const auto limit = rule.max_count_growth) {
      check("max_count_growth", *limit,
            count.gain_from(bounds_of(*start, change.before.count, start->unsure.count)),
            fmt::format(
                "{} since {}, {} now",
                describe(rule.selection, format_count_change(change.count()), change.count() == 1),
                since, format_count(sure.count)));
    }
    if (const auto limit = rule.max_bytes_growth) {
      check("max_bytes_growth", *limit,
            bytes.gain_from(bounds_of(*start, change.before.bytes, start->unsure.bytes)),
            fmt::format("{} since {}, in {} now", format_bytes_change(change.bytes()), since,
                        blocks));
    }
    if (const auto limit = rule.max_malloc_bytes_growth) {
      check("max_malloc_bytes_growth", *limit,
            bounds_of(chosen, malloc).gain_from(bounds_of(*start, start->malloc)),
            fmt::format(
                "{} of malloc memory since {}, kept alive by {} now",
                format_bytes_change(static_cast<std::int64_t>(malloc.sure - start->malloc.sure)),
                since, blocks));
    }
  }
  if (is_malloc_undecided && !malloc.why_unknown.empty()) {
    add_finding(verdict, Outcome::kUndecided, malloc.why_unknown);
  }
  if (is_malloc_undecided && start != nullptr && !start->malloc.why_unknown.empty()) {
    add_finding(verdict, Outcome::kUndecided,
                "where growth is measured from, " + start->malloc.why_unknown);
  }

  for (const std::string& spot : chosen.blind_spots) {
    add_finding(verdict, Outcome::kUndecided, "the heap is incomplete: " + spot);
  }
  if (!undecided_limit.empty()) add_doubts(verdict, chosen, "", undecided_limit);
  if (start != nullptr) {
    for (const std::string& spot : start->blind_spots) {
      add_finding(verdict, Outcome::kUndecided,
                  "the heap that growth is measured from is incomplete: " + spot);
    }
    if (undecided_limit.ends_with("_growth")) {
      add_doubts(verdict, *start, "where growth is measured from, ", undecided_limit);
    }
  }
  for (auto& [outcome, figure] : figures) add_finding(verdict, outcome, std::move(figure));
  for (const auto& [allowance, used] : chosen.allowed) {
    if (used != 0) verdict.allowed.push_back({allowance->line, allowance->reason, used});
  }
}

void explain_failure(Verdict& verdict, const Rule& rule, const Chosen& chosen,
                     const Census* start) {
  Names& names = chosen.view->names();
  const auto add = [&](std::string caption, const Path& path) {
    const SiteId site = names.site_of(path.blocks.back());
    verdict.examples.push_back(
        {std::move(caption), explain_path(*chosen.view, path),
         site != kNoSite ? names.site(site) : std::vector<SourceLocation>()});
  };
  const Census census = take_census(*chosen.view, chosen.blocks);
  Growth growth = compare(start != nullptr ? *start : Census(), census);
  if (start != nullptr) {
    verdict.growth = growth;
    verdict.growth->keep_at_most(kMostGrowthRows);
  }
  if (chosen.path_through) {
    add("the nearest one held through " + rule.selection.held_through, *chosen.path_through);
    return;
  }

  std::erase_if(growth.paths,
                [](const Change& way) { return way.bytes() <= 0 && way.count() <= 0; });
  // A limit on the level can break without any growth.
  const bool shows_growth = start != nullptr && !growth.paths.empty();
  if (start != nullptr && !shows_growth) growth = compare(Census(), census);
  for (const Change& way : growth.paths) {
    if (verdict.examples.size() == kMostExamples) {
      verdict.findings.push_back(fmt::format("they are held in {} ways, of which {} follow",
                                             format_count(growth.paths.size()), kMostExamples));
      break;
    }
    add(shows_growth
            ? fmt::format("{} {}, {}, held like this", format_count_change(way.count()),
                          way.count() == 1 ? "block" : "blocks", format_bytes_change(way.bytes()))
            : fmt::format("{}, {}, held like this", counted(way.after.count, "block"),
                          format_bytes(way.after.bytes)),
        chosen.view->best_path(way.example));
  }
}

}  // namespace inspector::audit
