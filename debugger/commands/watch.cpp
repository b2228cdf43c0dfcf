// watch: stops the program when a block dies, or when a reference to it is made.
#include <fmt/core.h>

#include "debugger/commands/common/watch_report.h"
#include "debugger/commands/common/watches.h"

namespace inspector {
namespace {

constexpr char kHowToWatchSlot[] =
    "To catch one, watch its slot: `watch -l SLOT` in GDB, `watchpoint set expression -- &SLOT` in "
    "LLDB";

struct WatchResult : Result {
  std::vector<ListedWatch> watches;
  std::string note;

  void write_text(TextWriter& text) const override {
    if (watches.empty()) text.line("no block is being watched");
    for (const ListedWatch& watch : watches) text.line("watching " + text_of(watch));
    if (!note.empty()) text.line({note, Style::kFaint});
  }
  void write_json(JsonWriter& json) const override { json.field("watches", watches); }
};

std::unique_ptr<Result> run(Request& request) {
  const bool for_stores = request.has("--stores");
  const bool has_block = !request.operands().empty();
  if (request.has("--stopped")) {
    if (has_block || for_stores) throw UsageError("--stopped goes by itself");
    return report_stop(request);
  }
  if (for_stores && !has_block) throw UsageError("an address is needed");
  Watches watches(request);
  auto result = std::make_unique<WatchResult>();
  if (has_block) {
    const Heap& heap = request.session().heap();
    if (for_stores && !heap.capabilities().reports_to_debugger) {
      throw Error(fmt::format("{} has no barriers, so every store is a plain one. {}",
                              heap.collector_name(), kHowToWatchSlot));
    }
    watches.add(request.block_at(request.address()), for_stores);
  }
  if (for_stores) {
    result->note =
        fmt::format("A plain C store has no barrier, and does not stop. {}", kHowToWatchSlot);
  }
  result->watches = watches.list();
  return result;
}

}  // namespace

Command watch_command() {
  return {
      .name = "watch",
      .operands = "[ADDR]",
      .brief = "stop the program when a block dies, or gains a reference",
      .description =
          "Continue afterwards. The program stops when any collection finds the block dead, or "
          "when it is freed, before its finalizer runs or its cell is used again. A watch keeps "
          "nothing alive. Without ADDR it lists the watches. It needs a debugger.",
      .example = "watch doc",
      .options = {{"--stores", "", "stop instead at each barrier store, Root assignment or retain"},
                  {"--stopped", "", "say why a watch has just stopped this thread"}},
      .run = run};
}

}  // namespace inspector
