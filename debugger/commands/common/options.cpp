#include "debugger/commands/common/options.h"

#include <fmt/core.h>

#include "debugger/analysis/view.h"

namespace inspector {

Option limit_option(std::string_view things) {
  return {"--limit", "N", fmt::format("show at most N {}, or all (20; 1000 in JSON)", things)};
}

std::uint64_t read_limit(const Request& request) {
  return request.number("--limit", request.has("--json") ? 1000 : 20);
}

Option max_hops_option() {
  return {"--max-hops", "N", "show at most N hops, unfolded, or all (200 in JSON)"};
}

PathLimits read_path_limits(const Request& request) {
  if (!request.has("--max-hops")) return {};
  const std::uint64_t most = request.number("--max-hops", 0);
  if (most < 2) throw UsageError("--max-hops must be at least 2, for the two ends of a path");
  return {.max_hops = most, .max_lines = most, .fold = false};
}

Option ignore_option() {
  return {"--ignore", "WHAT", "leave out stacks, doubtful, a variable or a Type.field", true};
}

std::string changes_nothing(const std::string& ignored) {
  return "--ignore " + ignored + " changes nothing: no such variable or field holds a block";
}

Option sizes_option() { return {"--sizes", "", "work out retained sizes, also on a large heap"}; }

bool wants_retained_sizes(Request& request) {
  if (request.has("--sizes")) return true;
  if (request.has("--json")) return false;
  return request.session().view().has_quick_sizes();
}

}  // namespace inspector
