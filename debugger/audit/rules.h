// What a rule file says. A rule chooses reachable blocks and sets limits on them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/analysis/selection.h"

namespace inspector {

enum class VerifyLevel : std::uint8_t { kNone, kProblems, kHintsToo };

struct Rule {
  int line = 0;
  std::string name;
  std::vector<std::string> at;  // Empty for everywhere.
  Selection selection;
  std::vector<std::string> ignore;  // As for --ignore.
  bool allow_untyped = false;

  std::optional<std::uint64_t> max_count;
  std::optional<std::uint64_t> max_bytes;
  std::optional<std::uint64_t> max_retained_bytes;
  std::optional<std::uint64_t> max_malloc_bytes;
  std::optional<std::uint64_t> max_count_growth;
  std::optional<std::uint64_t> max_bytes_growth;
  std::optional<std::uint64_t> max_malloc_bytes_growth;
  VerifyLevel verify = VerifyLevel::kNone;

  // Growth is measured from one of these.
  std::string since;     // A checkpoint.
  std::string baseline;  // A snapshot's path, already resolved against the rule file's folder.

  bool limits_level() const {
    return max_count || max_bytes || max_retained_bytes || max_malloc_bytes;
  }
  bool limits_growth() const {
    return max_count_growth || max_bytes_growth || max_malloc_bytes_growth;
  }
  bool limits_blocks() const { return limits_level() || limits_growth(); }
};

struct RuleFile {
  std::string path;
  std::vector<Rule> rules;
  std::vector<Allowance> allowances;

  bool chooses_by_site() const {
    const auto has_site = [](const auto& entry) { return !entry.selection.site.empty(); };
    return std::ranges::any_of(rules, has_site) || std::ranges::any_of(allowances, has_site);
  }
};

// Both throw Error as "PATH:LINE: what is wrong".
RuleFile read_rules(const std::string& path);
RuleFile parse_rules(std::string_view text, const std::string& path);

}  // namespace inspector
