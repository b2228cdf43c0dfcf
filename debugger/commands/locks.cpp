// locks: the monitor pool, and the deadlocks in it.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "debugger/commands/common/inspected_threads.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/require_libauto.h"

namespace inspector {
namespace {

namespace format = auto_heap::format;

struct Monitor {
  Address address = 0;
  std::string name;
  format::MonitorRecord record{};
  std::optional<ThreadLabel> owner;
  std::vector<ThreadLabel> blocked;
  std::vector<ThreadLabel> awaiting_notification;

  std::uint64_t owner_id() const { return record.owner & format::kOwnerMask; }
  std::uint64_t waiter_count() const {
    return std::max<std::uint64_t>(record.waiters, blocked.size());
  }
};

// `thread` waits for the monitor, which the next step's thread holds.
struct DeadlockStep {
  ThreadLabel thread;
  const Monitor* monitor;

  void write_fields(JsonWriter& json) const {
    json.field("thread", thread).field("monitor", monitor->name);
    json.address("monitor_address", monitor->address).field("owner", monitor->owner);
  }
};
using Deadlock = std::vector<DeadlockStep>;

std::string format_duration(std::uint64_t nanoseconds) {
  const auto exact = static_cast<double>(nanoseconds);
  if (nanoseconds == 0) return "0";
  if (nanoseconds < 1'000'000) return fmt::format("{:.0f} us", exact / 1e3);
  return exact < 1e9 ? fmt::format("{:.1f} ms", exact / 1e6) : fmt::format("{:.1f} s", exact / 1e9);
}

std::string short_title(const ThreadLabel& thread) {
  return thread.number ? fmt::format("thread {}", *thread.number)
                       : fmt::format("OS id {}", thread.os_id);
}

std::string list_threads(const std::vector<ThreadLabel>& threads) {
  constexpr std::size_t kMostNamed = 4;
  std::string list;
  for (std::size_t i = 0; i < std::min(threads.size(), kMostNamed); ++i) {
    list += (i == 0 ? "" : ", ") + threads[i].title();
  }
  if (threads.size() > kMostNamed) list += fmt::format(" and {} more", threads.size() - kMostNamed);
  return list;
}

struct LocksResult : Result {
  std::vector<Monitor> monitors;  // All of them, the busiest first.
  std::size_t listed = 0;
  std::vector<Deadlock> deadlocks;

  void write_deadlock(TextWriter& text, const Deadlock& cycle) const {
    text.line({"Deadlock of " + counted(cycle.size(), "thread") + ":", Style::kBad});
    for (const auto& [thread, monitor] : cycle) {
      text.line(thread.title() + " waits for " + Text('"' + monitor->name + '"', Style::kName) +
                    ", which " + monitor->owner->title() + " holds",
                2);
    }
    text.gap();
  }

  void write_text(TextWriter& text) const override {
    for (const Deadlock& cycle : deadlocks) write_deadlock(text, cycle);
    const auto held = std::ranges::count_if(
        monitors, [](const Monitor& monitor) { return monitor.owner.has_value(); });
    text.line(Text(counted(monitors.size(), "monitor"), Style::kBold) +
              fmt::format(", {} held", held));
    Table table{{{"name"},
                 {"owner"},
                 {"count", Align::kRight},
                 {"waiters", Align::kRight},
                 {"acquired", Align::kRight},
                 {"contended", Align::kRight},
                 {"waited", Align::kRight}}};
    for (const Monitor& monitor : std::span(monitors).first(listed)) {
      const format::MonitorRecord& record = monitor.record;
      table.add({{monitor.name, Style::kName},
                 monitor.owner ? short_title(*monitor.owner) : "-",
                 format_count(record.count),
                 format_count(monitor.waiter_count()),
                 format_count(record.acquisitions),
                 format_count(record.contentions),
                 format_duration(record.waited_nanoseconds)});
      if (!monitor.blocked.empty()) table.add({"  blocks " + list_threads(monitor.blocked)});
      if (!monitor.awaiting_notification.empty()) {
        table.add({"  has yet to notify " + list_threads(monitor.awaiting_notification)});
      }
    }
    text.table(table, 2);
    text.omitted(monitors.size() - listed, "monitor", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", monitors.size());
    json.objects("monitors", std::span(monitors).first(listed), [&](const Monitor& monitor) {
      const format::MonitorRecord& record = monitor.record;
      json.field("name", monitor.name).address("address", monitor.address);
      json.field("belongs_to_program", record.belongs_to_program != 0);
      json.field("owner", monitor.owner);
      json.field("count", record.count).field("waiter_count", monitor.waiter_count());
      json.field("waiters", monitor.blocked);
      json.field("awaiting_notification", monitor.awaiting_notification);
      json.field("acquisitions", record.acquisitions).field("contentions", record.contentions);
      json.field("waited_nanoseconds", record.waited_nanoseconds);
    });
    json.field("deadlocks", deadlocks);
  }
};

std::vector<Monitor> read_monitors(const auto_heap::LibautoHeap& heap) {
  std::multimap<Address, const format::ThreadRecord*> waiting;
  for (const auto_heap::KnownThread& known : heap.known_threads()) {
    if (known.entry != nullptr)
      waiting.emplace(known.entry->record.waiting_for, &known.entry->record);
  }
  std::vector<Monitor> monitors;
  for (const auto& [address, record] : heap.collector().monitors()) {
    Monitor& monitor =
        monitors.emplace_back(Monitor{address, auto_heap::bounded_name(record.name), record});
    if (monitor.owner_id() != 0) monitor.owner = label_thread(heap, monitor.owner_id());
    for (auto [at, end] = waiting.equal_range(address); at != end; ++at) {
      const format::ThreadRecord& thread = *at->second;
      if (thread.waits_for_notification != 0) {
        monitor.awaiting_notification.push_back(label_thread(heap, thread.os_id));
      } else if (thread.os_id != monitor.owner_id()) {
        // The owner is left out: a thread that has just got a monitor still says that it waits.
        monitor.blocked.push_back(label_thread(heap, thread.os_id));
      }
    }
  }
  const auto interest = [](const Monitor& monitor) {
    return std::tuple(monitor.waiter_count(), monitor.owner.has_value(),
                      monitor.record.belongs_to_program, monitor.record.waited_nanoseconds,
                      monitor.record.acquisitions);
  };
  std::ranges::stable_sort(monitors, std::greater(), interest);
  return monitors;
}

// A thread waits for one monitor and a monitor has one owner, so each walk is a single chain.
std::vector<Deadlock> find_deadlocks(const std::vector<Monitor>& monitors) {
  std::map<std::uint64_t, DeadlockStep> blocked;
  for (const Monitor& monitor : monitors) {
    if (!monitor.owner) continue;
    for (const ThreadLabel& thread : monitor.blocked) blocked[thread.os_id] = {thread, &monitor};
  }
  std::vector<Deadlock> cycles;
  while (!blocked.empty()) {
    Deadlock chain;
    std::uint64_t next = blocked.begin()->first;
    while (auto step = blocked.extract(next)) {
      chain.push_back(step.mapped());
      next = chain.back().monitor->owner->os_id;
    }
    const auto start = std::ranges::find_if(
        chain, [&](const DeadlockStep& step) { return step.thread.os_id == next; });
    if (start != chain.end()) cycles.emplace_back(start, chain.end());
  }
  return cycles;
}

std::unique_ptr<Result> run(Request& request) {
  const auto_heap::LibautoHeap& heap = require_libauto(request.session(), "pool of monitors");
  auto result = std::make_unique<LocksResult>();
  result->monitors = read_monitors(heap);
  result->listed = std::min<std::uint64_t>(result->monitors.size(), read_limit(request));
  result->deadlocks = find_deadlocks(result->monitors);
  for (const Monitor& monitor : result->monitors) {
    if (!monitor.owner || monitor.owner->number) continue;
    result->warnings.push_back(fmt::format("\"{}\" is held by {}, which no longer exists",
                                           monitor.name, monitor.owner->title()));
  }
  return result;
}

}  // namespace

Command locks_command() {
  return {.name = "locks",
          .brief = "the monitors: owners, waiters, contention and deadlocks",
          .description =
              "Lists the collector's locks and those that the program made with "
              "auto_monitor_create, the busiest first. A deadlock is printed as its cycle.",
          .example = "locks",
          .options = {limit_option("monitors")},
          .run = run};
}

}  // namespace inspector
