#include "debugger/commands/common/watches.h"

#include <fmt/core.h>

#include "debugger/analysis/namer.h"
#include "debugger/commands/common/require_libauto.h"
#include "debugger/heap/libauto/history.h"

namespace inspector {
namespace {

auto_heap::HistorySwitches switches_of(Session& session) {
  return {session.target(), require_libauto(session, "watches").collector().published_at()};
}

}  // namespace

Watches::Watches(Request& request)
    : stopper_(request.stopper()),
      session_(request.session()),
      is_libauto_(session_.heap().capabilities().reports_to_debugger) {}

std::vector<ListedWatch> Watches::list() {
  std::vector<ListedWatch> all;
  if (!is_libauto_) {
    for (const MarkWatch& watch : stopper_.mark_watches()) {
      all.push_back({watch.extent.begin, watch.title, true});
    }
    return all;
  }
  Namer namer(session_);
  for (const auto_heap::Watch& watch : switches_of(session_).watches()) {
    const BlockId block = session_.heap().find(watch.block);
    all.push_back({watch.block, block != kNoBlock ? namer.block(block).title() : "block",
                   watch.for_death, watch.for_stores});
  }
  return all;
}

void Watches::add(BlockId block, bool for_stores) {
  const AddressRange extent = session_.heap().extent(block);
  if (is_libauto_) {
    auto_heap::HistorySwitches switches = switches_of(session_);
    if (const char* why = why_watch_would_miss(require_libauto(session_, "watches"), block)) {
      throw Error(fmt::format("{} cannot be watched now: {}", hex(extent.begin), why));
    }
    switches.add({extent.begin, !for_stores, for_stores});
    return stopper_.stop_in(auto_heap::format::kWatchFunction);
  }
  MarkWatch watch{extent, Namer(session_).block(block).title()};
  session_.heap().reader().find_mark(block, watch.place);
  std::vector<MarkWatch>& all = stopper_.mark_watches();
  std::erase_if(all, [&](const MarkWatch& one) { return one.extent.begin == extent.begin; });
  all.push_back(std::move(watch));
  try {
    update_watchpoint();
  } catch (const Error&) {
    all.pop_back();
    throw;
  }
}

void Watches::remove(std::optional<Address> block) {
  if (is_libauto_) {
    auto_heap::HistorySwitches switches = switches_of(session_);
    switches.remove(block);
    if (switches.watches().empty()) stopper_.stop_in("");
    return;
  }
  std::erase_if(stopper_.mark_watches(),
                [&](const MarkWatch& one) { return !block || one.extent.begin == *block; });
  update_watchpoint();
}

void Watches::update_watchpoint() {
  std::vector<MarkPlace> places;
  for (const MarkWatch& watch : stopper_.mark_watches()) places.push_back(watch.place);
  stopper_.stop_when_unmarked(places);
}

Text text_of(const ListedWatch& watch) {
  const char* what = !watch.for_stores  ? "its end"
                     : !watch.for_death ? "new references"
                                        : "new references and its end";
  return Text(watch.title, Style::kType) + " " + address_text(watch.address) + " for " + what;
}

void write_fields_of(JsonWriter& json, const ListedWatch& watch) {
  json.address("address", watch.address).field("title", watch.title);
  json.field("death", watch.for_death).field("stores", watch.for_stores);
}

}  // namespace inspector
