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

struct Blocker {
  std::string monitor;
  std::optional<ThreadLabel> owner;
  std::uint32_t count = 0;
  bool for_notification = false;
};

struct StoredValue {
  Address slot = 0;
  std::string name;
  Pointee pointee;
  bool is_root = false;
};

struct ListedThread {
  ThreadLabel label;
  std::optional<int> priority;
  bool is_scanned = false;
  bool belongs_to_collector = false;
  std::vector<std::string> zones;
  std::string state = "running";
  std::string function;
  AddressRange stack;
  std::uint64_t stack_used_bytes = 0;
  std::uint64_t heap_pointers = 0;  // In its registers and stack.
  std::optional<Blocker> blocker;
  std::optional<LocalBlocks> local;
  bool is_enlivening = false;
  std::uint64_t stored_count = 0;
  std::vector<StoredValue> stored;

  bool holds_unseen_pointers() const {
    return !is_scanned && !belongs_to_collector && heap_pointers != 0;
  }
};

std::string describe(const Blocker& blocker) {
  if (blocker.for_notification)
    return fmt::format("waits for a notification on \"{}\"", blocker.monitor);
  if (!blocker.owner) return fmt::format("waits for \"{}\", which is free", blocker.monitor);
  return fmt::format("waits for \"{}\", which {} holds (count {})", blocker.monitor,
                     blocker.owner->title(), blocker.count);
}

void add_details(Table& table, const ListedThread& thread) {
  const auto add = [&](const Text& line) { table.add({"", "  " + line}); };
  if (thread.blocker && !(thread.belongs_to_collector && thread.blocker->for_notification)) {
    add(describe(*thread.blocker));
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

void write_thread_fields(JsonWriter& json, const ListedThread& thread) {
  thread.label.write_fields(json);
  json.field("priority", thread.priority).field("state", thread.state);
  json.name("function", thread.function).field("registered", thread.is_scanned);
  json.field("belongs_to_collector", thread.belongs_to_collector).field("zones", thread.zones);
  if (thread.stack.empty()) {
    json.field("stack", nullptr);
  } else {
    json.object("stack", [&] {
      json.address("begin", thread.stack.begin).address("end", thread.stack.end);
      json.field("used_bytes", thread.stack_used_bytes);
    });
  }
  if (const auto& blocker = thread.blocker) {
    json.object("waiting_for", [&] {
      json.field("monitor", blocker->monitor).field("notification", blocker->for_notification);
      json.field("count", blocker->count);
      json.field("owner", blocker->owner);
    });
  } else {
    json.field("waiting_for", nullptr);
  }
  json.field("local_blocks", thread.local.value_or(LocalBlocks{}).count);
  json.field("local_bytes", thread.local.value_or(LocalBlocks{}).bytes);
  json.field("enlivening", thread.is_enlivening).field("heap_pointers", thread.heap_pointers);
  json.field("thread_storage_count", thread.stored_count);
  json.objects("thread_storage", thread.stored, [&](const StoredValue& value) {
    json.address("slot", value.slot).name("name", value.name).field("is_root", value.is_root);
    value.pointee.write_fields(json);
  });
}

struct ThreadsResult : Result {
  std::uint64_t count = 0;
  std::vector<ListedThread> threads;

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
      const bool is_idle = thread.belongs_to_collector && thread.state == "waiting";
      table.add({thread.label.number ? std::to_string(*thread.label.number) : "-",
                 std::to_string(thread.label.os_id),
                 {thread.label.name, Style::kName},
                 thread.priority ? std::to_string(*thread.priority) : "",
                 is_idle ? "idle" : thread.state + (thread.is_enlivening ? ", enlivening" : ""),
                 thread.stack.empty() ? "" : hex(thread.stack.begin) + "-" + hex(thread.stack.end),
                 thread.local ? format_count(thread.local->count) : ""});
      add_details(table, thread);
    }
    text.table(table, 2);
    text.omitted(count - threads.size(), "thread", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", count);
    json.objects("threads", threads,
                 [&](const ListedThread& one) { write_thread_fields(json, one); });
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
                        .is_scanned = thread.in_heap.scanned,
                        .belongs_to_collector = thread.in_heap.belongs_to_collector,
                        .stack = thread.in_heap.stack};
    if (const auto next = find_program_counter(thread.registers())) {
      // From ELF symbols: most threads are in libc, whose debug info is slow to unpack.
      listed.function = session_.symbols().containing(*next).value_or(Symbol{}).name;
    }
    count_pointers(thread, listed);
    Address thread_pointer = find_thread_pointer(thread.registers()).value_or(0);
    if (const auto found = activities_.find(thread.label.os_id); found != activities_.end()) {
      add_activity(found->second, listed);
      thread_pointer = found->second.thread_pointer;
    }
    if (!listed.is_scanned && !listed.belongs_to_collector && listed.state == "running") {
      listed.state = "unregistered";
    }
    add_storage(thread_pointer, listed);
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

  void add_activity(const ThreadActivity& activity, ListedThread& listed) {
    listed.state = activity.state;
    listed.zones = activity.zones;
    listed.is_enlivening = activity.is_enlivening;
    listed.local = activity.local;
    const std::optional<ThreadActivity::Wait>& wait = activity.wait;
    if (!wait) return;
    listed.blocker = {wait->monitor, std::nullopt, wait->count, wait->for_notification};
    if (wait->owner == 0) return;
    const std::vector<Thread>& threads = session_.target().threads();
    const auto owner = std::ranges::find(threads, wait->owner, &Thread::os_id);
    listed.blocker->owner = label_thread(owner != threads.end() ? &*owner : nullptr, wait->owner);
  }

  void add_storage(Address thread_pointer, ListedThread& listed) {
    const bool is_brief = !request_.has("--json") && !request_.has("--limit");
    const std::uint64_t limit = is_brief ? kStoredValuesInText : read_limit(request_);
    for (const ThreadStorageBlock& block : storage_.blocks(thread_pointer)) {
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
