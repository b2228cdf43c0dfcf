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
  if (!selection.held_through.empty()) text += " held through " + selection.held_through;
  return text;
}

std::string why_unsure(const Chosen& chosen, std::string_view limit) {
  if (chosen.unsure_of_sites) {
    return fmt::format(
        "blocks with no recorded site could break {} ({} of them): start the program with "
        "AUTO_ALLOC_LOG=1",
        limit, format_count(chosen.unsure.count));
  }
  return fmt::format(
      "the type is known only by inference, and untyped blocks of its size could break {} ({} of "
      "them): register the type, or set allow_untyped = true",
      limit, format_count(chosen.unsure.count));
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

void check_limits(Verdict& verdict, const Rule& rule, const Chosen& chosen, const Census* start,
                  Selector& selector) {
  const Amount sure = chosen.amount;
  Amount most = sure;
  most += chosen.unsure;
  verdict.amount = sure;
  const std::string blocks = describe(rule.selection, format_count(sure.count), sure.count == 1);

  std::string unsure_limit;
  const auto check = [&](const char* key, std::uint64_t limit, std::uint64_t value,
                         std::uint64_t at_most, const std::string& found) {
    const bool is_size = std::string_view(key).find("bytes") != std::string_view::npos;
    add_finding(verdict, value > limit ? Outcome::kFailed : Outcome::kPassed,
                fmt::format("{}; {} is {}", found, key,
                            is_size ? format_size_against(limit, value) : format_count(limit)));
    if (at_most > limit) unsure_limit = key;
  };
  if (const auto limit = rule.max_count) {
    check("max_count", *limit, sure.count, most.count, blocks + " reachable");
  }
  if (const auto limit = rule.max_bytes) {
    check("max_bytes", *limit, sure.bytes, most.bytes,
          fmt::format("{} in {}", format_size_against(sure.bytes, *limit), blocks));
  }
  if (const auto limit = rule.max_retained_bytes) {
    const std::uint64_t bytes = selector.retained_bytes(chosen, false);
    verdict.retained_bytes = bytes;
    check("max_retained_bytes", *limit, bytes,
          chosen.unsure.count == 0 ? bytes : selector.retained_bytes(chosen, true),
          fmt::format("{} kept alive by {}", format_size_against(bytes, *limit), blocks));
  }
  if (start != nullptr) {
    const Change change = {.before = start->total, .after = sure};
    const std::string& since = rule.since.empty() ? rule.baseline : rule.since;
    const auto gain = [](std::uint64_t now, std::uint64_t then) {
      return now - std::min(now, then);
    };
    verdict.growth = {.total = change};
    if (const auto limit = rule.max_count_growth) {
      check("max_count_growth", *limit, gain(sure.count, change.before.count),
            gain(most.count, change.before.count),
            fmt::format(
                "{} since {}, {} now",
                describe(rule.selection, format_count_change(change.count()), change.count() == 1),
                since, format_count(sure.count)));
    }
    if (const auto limit = rule.max_bytes_growth) {
      check("max_bytes_growth", *limit, gain(sure.bytes, change.before.bytes),
            gain(most.bytes, change.before.bytes),
            fmt::format("{} since {}, in {} now", format_bytes_change(change.bytes()), since,
                        blocks));
    }
  }
  if (verdict.outcome == Outcome::kPassed && !unsure_limit.empty()) {
    add_finding(verdict, Outcome::kUndecided, why_unsure(chosen, unsure_limit));
  }
  for (const auto& [allowance, count] : chosen.allowed) {
    if (count != 0) verdict.allowed.push_back({allowance->line, allowance->reason, count});
  }
}

void explain_failure(Verdict& verdict, const Rule& rule, const Chosen& chosen, const Census* start,
                     Names& names, Progress& progress) {
  const LastingPaths& holders = chosen.view->holders();
  const auto add = [&](std::string caption, const Path& path) {
    const SiteId site = names.site_of(path.blocks.back());
    verdict.examples.push_back(
        {std::move(caption), explain_path(holders.graph(), names, path, progress),
         site != kNoSite ? names.site(site) : std::vector<SourceLocation>()});
  };
  const Census census = take_census(holders, chosen.blocks, names, progress);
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
        holders.path(way.example));
  }
}

}  // namespace inspector::audit
