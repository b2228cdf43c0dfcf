// alloc-log: switches the allocation log, or shows its history.
#include <fmt/core.h>

#include <map>

#include "debugger/analysis/namer.h"
#include "debugger/commands/common/inspected_threads.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/require_libauto.h"
#include "debugger/commands/common/switches.h"
#include "debugger/heap/libauto/allocation_log.h"
#include "debugger/heap/libauto/published.h"
#include "debugger/naming/sites.h"

namespace inspector {
namespace {

namespace format = auto_heap::format;
using auto_heap::LoggedAllocation;

struct ListedAllocation {
  Address address = 0;
  std::uint64_t size = 0;
  std::string zone;
  std::optional<BlockLabel> block;  // While it has not been freed.
  std::vector<SourceLocation> site;
};

struct ThreadLog {
  ThreadLabel thread;
  std::uint64_t count = 0;
  std::vector<ListedAllocation> newest;  // Oldest first.
};

struct SwitchResult : Result {
  std::uint32_t depth = 0;

  std::string state() const {
    if (depth == 0) return "the allocation log is off";
    return "the allocation log is on, with " + counted(depth, "frame") + " for each block";
  }
  void write_text(TextWriter& text) const override { text.line(state()); }
  void write_json(JsonWriter& json) const override {
    json.field("enabled", depth != 0).field("depth", depth);
  }
};

struct ShowResult : SwitchResult {
  std::uint64_t count = 0;
  std::uint64_t pages_dropped = 0;
  std::vector<ThreadLog> threads;
  std::string prefix;

  static void write_thread(TextWriter& text, const ThreadLog& log) {
    text.gap();
    text.line(Text(log.thread.title(), Style::kBold) + ": " + counted(log.count, "allocation"));
    text.omitted(log.count - log.newest.size(), "allocation", "--limit", 2);
    Table table{{{}, {"", Align::kRight}, {}, {}}};
    for (const ListedAllocation& one : log.newest) {
      std::string site;
      for (const SourceLocation& location : one.site) {
        site += (site.empty() ? "" : ", from ") + describe_location(location);
      }
      const bool is_typed = one.block && !one.block->type.empty();
      table.add({address_text(one.address), format_bytes(one.size),
                 one.block ? Text(is_typed ? one.block->title() : "", Style::kType)
                           : Text("freed", Style::kFaint),
                 site});
    }
    text.table(table, 2);
  }

  void write_text(TextWriter& text) const override {
    text.line(state());
    if (count == 0 && depth == 0) {
      text.line(fmt::format("`{} alloc-log on`, or AUTO_ALLOC_LOG=1 from the start, turns it on",
                            prefix));
    }
    if (pages_dropped != 0) {
      text.line(counted(pages_dropped, "older page has", "older pages have") +
                " been dropped; live blocks keep their sites");
    }
    for (const ThreadLog& log : threads) write_thread(text, log);
  }

  void write_json(JsonWriter& json) const override {
    SwitchResult::write_json(json);
    json.field("count", count).field("pages_dropped", pages_dropped);
    json.objects("threads", threads, [&](const ThreadLog& log) {
      log.thread.write_fields(json);
      json.field("count", log.count);
      json.objects("allocations", log.newest, [&](const ListedAllocation& one) {
        json.address("address", one.address).field("size", one.size).name("zone", one.zone);
        json.field("freed", !one.block).name("type", one.block ? one.block->type : "");
        write_site_fields(json, one.site);
      });
    });
  }
};

Address find_switch(Session& session) {
  const Address published = find_switches(session, "allocation log");
  return published + auto_heap::format_version_at(session.target(), published).log_switch_offset;
}

// Reads the target itself, since the log may have been switched after the session read the heap.
std::uint32_t read_depth(Session& session) {
  return auto_heap::read_published<format::LogSwitch>(session.target(), find_switch(session)).depth;
}

std::unique_ptr<Result> switch_log(Request& request, bool on) {
  const std::uint64_t depth = on ? request.number("--depth", 1) : 0;
  if (on && (depth == 0 || depth > format::kMaxSiteDepth)) {
    throw UsageError(fmt::format("--depth must be from 1 to {}", format::kMaxSiteDepth));
  }
  Session& session = request.session();
  const format::LogSwitch setting{on ? 0 : format::kFastPathLimit,
                                  static_cast<std::uint32_t>(depth)};
  const Address address = find_switch(session);
  session.target().write(address, std::as_bytes(std::span(&setting, 1)));
  auto result = std::make_unique<SwitchResult>();
  result->depth = setting.depth;
  return result;
}

std::unique_ptr<Result> show(Request& request) {
  Session& session = request.session();
  const auto_heap::LibautoHeap& heap = require_libauto(session, "allocation log");
  const auto_heap::Collector& collector = heap.collector();
  auto_heap::AllocationLog log = read_allocation_log(heap);
  auto result = std::make_unique<ShowResult>();
  result->warnings = std::move(log.warnings);
  result->depth = read_depth(session);
  result->pages_dropped = collector.published().log_pages_dropped;
  result->prefix = request.prefix();

  std::optional<std::uint64_t> wanted_thread;
  if (const auto word = request.value("--thread"))
    wanted_thread = find_thread(session, *word).label.os_id;
  const std::optional<std::uint32_t> wanted_zone = request.zone();
  std::map<std::uint64_t, std::vector<const LoggedAllocation*>> by_thread;
  for (const LoggedAllocation& allocation : log.allocations) {
    if (wanted_zone && collector.zone_index(allocation.entry.zone) != wanted_zone) continue;
    by_thread[allocation.thread].push_back(&allocation);
  }

  const bool shares_screen = !request.has("--json") && !wanted_thread && by_thread.size() > 1;
  const std::uint64_t limit = shares_screen ? request.number("--limit", 5) : read_limit(request);
  Namer namer(session);
  Sites sites(session.symbols());
  for (const auto& [os_id, allocations] : by_thread) {
    ThreadLog thread{label_thread(heap, os_id), allocations.size()};
    if (thread.thread.os_id != wanted_thread.value_or(thread.thread.os_id)) continue;
    for (const LoggedAllocation* logged :
         std::span(allocations).last(std::min(limit, thread.count))) {
      session.progress().step("naming sites", double(thread.newest.size()) / double(thread.count));
      const format::LogEntry& entry = logged->entry;
      const std::optional<std::uint32_t> zone = collector.zone_index(entry.zone);
      thread.newest.push_back({entry.block, entry.size, zone ? heap.zones()[*zone].name : "",
                               std::nullopt, sites[sites.find(heap.site_stack(entry.site))]});
      if (logged->is_still_there) thread.newest.back().block = namer.block(heap.find(entry.block));
    }
    result->count += thread.count;
    result->threads.push_back(std::move(thread));
  }
  return result;
}

std::unique_ptr<Result> run(Request& request) {
  const std::string action = request.operands().size() == 1 ? request.operands()[0] : "";
  if (action != "on" && action != "off" && action != "show") {
    throw UsageError("alloc-log takes one of on, off and show");
  }
  if (request.has("--depth") && action != "on") throw UsageError("--depth goes with on");
  return action == "show" ? show(request) : switch_log(request, action == "on");
}

}  // namespace

Command alloc_log_command() {
  return {.name = "alloc-log",
          .operands = "on|off|show",
          .brief = "switch the allocation log, or show its latest entries by thread",
          .description =
              "While the log is on, each new block gets its call site, which it keeps until it is "
              "freed. Switching writes to the program, and so needs a live one.",
          .example = "alloc-log show",
          .options = {{"--depth", "N", "with on: keep N frames of each call stack, up to 8 (1)"},
                      {"--thread", "THREAD", "with show: only this number, OS id or name"},
                      limit_option("entries a thread")},
          .run = run,
          .is_switch = true};
}

}  // namespace inspector
