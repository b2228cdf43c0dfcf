// store-log: switches the log of where each pointer was stored.
#include <fmt/core.h>

#include "debugger/commands/command.h"
#include "debugger/commands/common/switches.h"
#include "debugger/heap/libauto/history.h"

namespace inspector {
namespace {

namespace format = auto_heap::format;

struct StoreLogResult : Result {
  std::uint32_t depth = 0;

  void write_text(TextWriter& text) const override {
    text.line(depth == 0
                  ? "the store log is off"
                  : "the store log is on: paths say where each link that it has seen was stored");
  }
  void write_json(JsonWriter& json) const override {
    json.field("enabled", depth != 0).field("depth", depth);
  }
};

std::unique_ptr<Result> run(Request& request) {
  const std::vector<std::string>& words = request.operands();
  const std::string action = words.empty() ? "" : request.expression();
  if (!words.empty() && action != "on" && action != "off")
    throw UsageError("store-log takes on or off");
  if (request.has("--depth") && action != "on") throw UsageError("--depth goes with on");
  const std::uint64_t depth = request.number("--depth", format::kUsualStoreLogDepth);
  if (depth == 0 || depth > format::kMaxSiteDepth) {
    throw UsageError(fmt::format("--depth must be from 1 to {}", format::kMaxSiteDepth));
  }
  Session& session = request.session();
  const Address published = find_switches(session, "store log");
  auto_heap::HistorySwitches switches(session.target(), published);
  if (!words.empty())
    switches.set_store_log_depth(action == "on" ? static_cast<std::uint32_t>(depth) : 0);
  auto result = std::make_unique<StoreLogResult>();
  result->depth = switches.store_log_depth();
  return result;
}

}  // namespace

Command store_log_command() {
  return {.name = "store-log",
          .operands = "[on|off]",
          .brief = "switch the log of which line stored each pointer",
          .description =
              "While the log is on, each store through a barrier and each assignment to a Root is "
              "remembered, and every path says where its links were made. A plain C store has no "
              "barrier, and is not seen. Switching needs a live program; AUTO_STORE_LOG=1 turns "
              "the log on from the start.",
          .example = "store-log",
          .options = {{"--depth", "N",
                       "with on: seek the line of an optimised store in N frames, up to 8 (2)"}},
          .run = run,
          .is_switch = true};
}

}  // namespace inspector
