// unwatch: ends watches.
#include <fmt/core.h>

#include "debugger/commands/common/watches.h"

namespace inspector {
namespace {

struct UnwatchResult : Result {
  std::vector<ListedWatch> ended;

  void write_text(TextWriter& text) const override {
    if (ended.empty()) text.line("no block was being watched");
    for (const ListedWatch& watch : ended) text.line("no longer watching " + text_of(watch));
  }
  void write_json(JsonWriter& json) const override { json.field("ended", ended); }
};

std::unique_ptr<Result> run(Request& request) {
  Watches watches(request);
  auto result = std::make_unique<UnwatchResult>();
  result->ended = watches.list();
  std::optional<Address> block;
  if (!request.operands().empty()) {
    const Heap& heap = request.session().heap();
    block = request.address();
    if (const BlockId id = heap.find(*block); id != kNoBlock) block = heap.extent(id).begin;
    std::erase_if(result->ended, [&](const ListedWatch& one) { return one.address != *block; });
    if (result->ended.empty()) throw Error(fmt::format("{} is not being watched", hex(*block)));
  }
  watches.remove(block);
  return result;
}

}  // namespace

Command unwatch_command() {
  return {.name = "unwatch",
          .operands = "[ADDR]",
          .brief = "end the watch on a block, or all watches",
          .example = "unwatch",
          .run = run};
}

}  // namespace inspector
