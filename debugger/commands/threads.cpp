// threads: what each thread is doing, and what it holds.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "debugger/analysis/root_slots.h"
#include "debugger/commands/common/inspected_threads.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/pointee.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/symbols/thread_storage.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

using LocalBlocks = ThreadActivity::LocalBlocks;

constexpr std::size_t kStoredValuesInText = 4;

struct StoredValue {
  Address slot = 0;
  std::string name;
  Pointee pointee;
  bool is_root = false;
};

struct ListedThread {
  ThreadLabel label;
  std::optional<int> priority;
  HeapThread in_heap;
  ThreadActivity activity{.state = "running"};
  std::optional<ThreadLabel> monitor_owner;  // Of the monitor that it waits for.
  std::string function;
  std::uint64_t stack_used_bytes = 0;
  std::uint64_t heap_pointers = 0;  // In its registers and stack.
  std::uint64_t stored_count = 0;
  std::vector<StoredValue> stored;

  bool is_unregistered() const { return !in_heap.scanned && !in_heap.belongs_to_collector; }
  bool holds_unseen_pointers() const { return is_unregistered() && heap_pointers != 0; }
};

std::string describe(const ThreadActivity::Wait& wait, const std::optional<ThreadLabel>& owner) {
  if (wait.for_notification) return fmt::format("waits for a notification on \"{}\"", wait.monitor);
  if (!owner) return fmt::format("waits for \"{}\", which is free", wait.monitor);
  return fmt::format("waits for \"{}\", which {} holds (count {})", wait.monitor, owner->title(),
                     wait.count);
}

void add_details(Table& table, const ListedThread& thread) {
  const auto add = [&](const Text& line) { table.add({"", "  " + line}); };
  const std::optional<ThreadActivity::Wait>& wait = thread.activity.wait;
  if (wait && !(thread.in_heap.belongs_to_collector && wait->for_notification)) {
    add(describe(*wait, thread.monitor_owner));
  }
  if (thread.holds_unseen_pointers()) {
    add({fmt::format("is not registered, but holds {} that no collection sees",
                     counted(thread.heap_pointers, "heap pointer")),
         Style::kWarning});
  }
  for (const StoredValue& value : thread.stored) {
    add((value.name.empty() ? "thread storage at " + address_text(value.slot)
                            : Text(value.name, Style::kName)) +
        " = " + value.pointee.text() +
        Text(value.is_root ? "" : "  (not a root)", Style::kWarning));
  }
  if (thread.stored_count > thread.stored.size()) {
    add(fmt::format("... {} in thread storage; --limit shows them",
                    counted(thread.stored_count - thread.stored.size(), "more value")));
  }
}

void write_fields_of(JsonWriter& json, const ListedThread& thread) {
  const HeapThread& in_heap = thread.in_heap;
  const ThreadActivity& activity = thread.activity;
  thread.label.write_fields(json);
  json.field("priority", thread.priority).field("state", activity.state);
  json.name("function", thread.function).field("registered", in_heap.scanned);
  json.field("belongs_to_collector", in_heap.belongs_to_collector).field("zones", activity.zones);
  json.object_or_null("stack", !in_heap.stack.empty(), [&] {
    json.address("begin", in_heap.stack.begin).address("end", in_heap.stack.end);
    json.field("used_bytes", thread.stack_used_bytes);
  });
  const auto& wait = activity.wait;
  json.object_or_null("waiting_for", wait.has_value(), [&] {
    json.field("monitor", wait->monitor).field("notification", wait->for_notification);
    json.field("count", wait->count).field("owner", thread.monitor_owner);
  });
  json.field("local_blocks", activity.local.value_or(LocalBlocks{}).count);
  json.field("local_bytes", activity.local.value_or(LocalBlocks{}).bytes);
  json.field("enlivening", activity.is_enlivening).field("heap_pointers", thread.heap_pointers);
  json.field("thread_storage_count", thread.stored_count);
  json.objects("thread_storage", thread.stored, [&](const StoredValue& value) {
    json.address("slot", value.slot).name("name", value.name).field("is_root", value.is_root);
    value.pointee.write_fields(json);
  });
}

struct ThreadsResult : Result {
  std::uint64_t count = 0;
  std::vector<ListedThread> threads;
  std::vector<Address> exited;

  void write_text(TextWriter& text) const override {
    text.line({counted(count, "thread"), Style::kBold});
    Table table{{{"#", Align::kRight},
                 {"OS id"},
                 {"name"},
                 {"nice", Align::kRight},
                 {"state"},
                 {"stack"},
                 {"local blocks", Align::kRight}}};
    for (const ListedThread& thread : threads) {
      const ThreadActivity& activity = thread.activity;
      const AddressRange stack = thread.in_heap.stack;
      const bool is_idle = thread.in_heap.belongs_to_collector && activity.state == "waiting";
      table.add({thread.label.number ? std::to_string(*thread.label.number) : "-",
                 std::to_string(thread.label.os_id),
                 {thread.label.name, Style::kName},
                 thread.priority ? std::to_string(*thread.priority) : "",
                 is_idle ? "idle" : activity.state + (activity.is_enlivening ? ", enlivening" : ""),
                 stack.empty() ? "" : hex(stack.begin) + "-" + hex(stack.end),
                 activity.local ? format_count(activity.local->count) : ""});
      add_details(table, thread);
    }
    text.table(table, 2);
    text.omitted(count - threads.size(), "thread", "--limit", 2);
    if (exited.empty()) return;
    text.gap();
    for (const Address pthread : exited) {
      text.line("pthread " + address_text(pthread) +
                Text(" is registered, but has exited", Style::kBad));
    }
    text.line(Text("fix: ", Style::kGood) +
              "call GC_unregister_my_thread() before the thread ends");
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", count).field("threads", threads);
    json.objects("exited_threads", exited,
                 [&](Address pthread) { json.address("pthread", pthread); });
  }
};

class ThreadLister {
 public:
  explicit ThreadLister(Request& request)
      : request_(request),
        session_(request.session()),
        heap_(session_.heap()),
        namer_(session_),
        storage_(session_.symbols()),
        memory_(session_.target(), 4096),
        root_slots_(root_slots(heap_)) {
    for (ThreadActivity& activity : heap_.thread_activities(request.zone())) {
      activities_[activity.os_id] = std::move(activity);
    }
  }

  ListedThread list(const InspectedThread& thread) {
    ListedThread listed{.label = thread.label,
                        .priority = thread.in_target ? thread.in_target->priority : std::nullopt,
                        .in_heap = thread.in_heap};
    if (const auto next = find_program_counter(thread.registers())) {
      // From ELF symbols: most threads are in libc, whose debug info is slow to unpack.
      listed.function = session_.symbols().containing(*next).value_or(Symbol{}).name;
    }
    count_pointers(thread, listed);
    ThreadActivity& activity = listed.activity;
    activity.thread_pointer = find_thread_pointer(thread.registers()).value_or(0);
    if (activities_.contains(thread.label.os_id)) activity = activities_[thread.label.os_id];
    if (listed.is_unregistered() && activity.state == "running") activity.state = "unregistered";
    if (activity.wait && activity.wait->owner != 0)
      listed.monitor_owner = label_of(activity.wait->owner);
    add_storage(listed);
    return listed;
  }

 private:
  bool points_to_block(Address value) {
    return heap_.find(value) != kNoBlock && is_in_zone(heap_, value, request_.zone());
  }

  void count_pointers(const InspectedThread& thread, ListedThread& listed) {
    for (const Register& held : thread.registers()) {
      for (const std::uint64_t word : held.words) listed.heap_pointers += points_to_block(word);
    }
    for (const AddressRange range : thread.stack_in_use()) {
      listed.stack_used_bytes += range.size();
      memory_.for_each_word(
          range, [&](Address, Address value) { listed.heap_pointers += points_to_block(value); });
    }
  }

  ThreadLabel label_of(std::uint64_t os_id) {
    const std::vector<Thread>& threads = session_.target().threads();
    const auto found = std::ranges::find(threads, os_id, &Thread::os_id);
    return label_thread(found != threads.end() ? &*found : nullptr, os_id);
  }

  void add_storage(ListedThread& listed) {
    const bool is_brief = !request_.has("--json") && !request_.has("--limit");
    const std::uint64_t limit = is_brief ? kStoredValuesInText : read_limit(request_);
    for (const ThreadStorageBlock& block : storage_.blocks(listed.activity.thread_pointer)) {
      memory_.for_each_word(block.range, [&](Address slot, Address value) {
        if (!points_to_block(value) || listed.stored_count++ >= limit) return;
        const Root place{RootKind::kThreadStorage, false, heap_.find(value), slot, value,
                         listed.label.os_id};
        listed.stored.push_back({slot, label_root(session_, place).variable(),
                                 find_pointee(session_, namer_, value),
                                 root_slots_.contains(slot)});
      });
    }
  }

  Request& request_;
  Session& session_;
  const Heap& heap_;
  Namer namer_;
  ThreadStorage storage_;
  MemoryCache memory_;
  std::unordered_set<Address> root_slots_;
  std::unordered_map<std::uint64_t, ThreadActivity> activities_;  // By OS id.
};

std::unique_ptr<Result> run(Request& request) {
  const std::vector<InspectedThread> threads = all_threads(request.session());
  auto result = std::make_unique<ThreadsResult>();
  result->count = threads.size();
  result->exited = request.session().heap().exited_threads();
  // JSON has no default limit here, because scripts take the list of threads to be complete.
  const std::uint64_t limit =
      request.has("--json") ? request.number("--limit", kNoLimit) : read_limit(request);
  ThreadLister lister(request);
  std::uint64_t unseen = 0;
  for (const InspectedThread& thread : threads) {
    request.session().progress().step("reading threads",
                                      double(&thread - threads.data()) / double(threads.size()));
    if (result->threads.size() < limit) {
      result->threads.push_back(lister.list(thread));
    } else if (!thread.in_heap.scanned) {
      unseen += lister.list(thread).holds_unseen_pointers();
    }
  }
  if (unseen != 0) {
    result->warnings.push_back(
        counted(unseen, "thread that is not listed holds", "threads that are not listed hold") +
        " heap pointers without being registered");
  }
  return result;
}

}  // namespace

Command threads_command() {
  return {.name = "threads",
          .brief = "each thread's state, blocker, local blocks and thread storage",
          .description =
              "Threads have the debugger's numbers. One that holds heap pointers without being "
              "registered is pointed out: no collection sees them.",
          .example = "threads",
          .options = {{"--limit", "N", "show at most N threads, or all (20; all in JSON)"}},
          .run = run};
}

}  // namespace inspector
