// finalizers: why each finalizer has not run.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/finalizer_waits.h"
#include "debugger/commands/common/inspected_threads.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/view.h"

namespace inspector {
namespace {

struct Wording {
  const char* state;
  const char* reason;
  const char* cure = "";
};

const Wording& wording_of(Wait wait) {
  static constexpr Wording kWordings[] = {
      {"running", "a thread is in it"},
      {"cycle", "it is on a cycle of ordered finalizers, so it never runs",
       "Break the cycle, or register with GC_register_finalizer_no_order()."},
      {"cycle", "it is ordered and its block points to itself, so it never runs",
       "Register it with GC_register_finalizer_ignore_self()."},
      {"cycle", "a cycle of ordered finalizers keeps its block alive, so it never runs"},
      {"held_by_its_data", "its own data keeps its block alive, so it never runs",
       "The collector keeps a finalizer's data alive: pass data that does not lead to the block."},
      {"due", "it is in the queue"},
      {"due", "its collection is running finalizers, and may have run this one"},
      {"registered", "another finalizer keeps its block alive until that one has run"},
      {"registered", "its block is still reachable"},
      {"registered", "no path to its block was found, but some may have been missed"},
      {"registered", "its block is garbage, but an ordered finalizer that leads to it goes first"},
      {"registered", "its block is garbage, which the next full collection will find"}};
  return kWordings[static_cast<std::size_t>(wait)];
}

struct Listed {
  Wait wait = Wait::kCollection;
  std::optional<BlockLabel> block;
  std::string function;
  Address data = 0;
  std::optional<ThreadLabel> thread;
  std::vector<SourceLocation> calls;

  void write_fields(JsonWriter& json) const {
    json.field("block", block).name("function", function).field("state", wording_of(wait).state);
    json.field("reason", wording_of(wait).reason).address("data", unless_zero(data));
    json.field("thread", thread);
    json.objects("calls", calls, [&](const auto& call) { write_location_fields(json, call); });
  }
};

struct ListedGroup {
  Listed first;
  std::string type;
  std::uint64_t count = 0;
  std::optional<ExplainedPath> path;
};

struct FinalizersResult : Result {
  std::uint64_t count = 0;
  std::uint64_t group_count = 0;
  std::vector<std::pair<std::string, std::uint64_t>> states = {
      {"running", 0}, {"cycle", 0}, {"held_by_its_data", 0}, {"due", 0}, {"registered", 0}};
  std::string queue_waits_for;
  std::vector<Listed> finalizers;
  std::vector<ListedGroup> groups;

  void write_text(TextWriter& text) const override {
    if (count == 0) return text.line("no finalizers");
    std::string tally;
    for (const auto& [state, number] : states) {
      if (number == 0) continue;
      tally +=
          fmt::format("{} {} {}", tally.empty() ? ":" : ",", format_count(number), in_words(state));
    }
    text.line(Text(counted(count, "finalizer"), Style::kBold) + tally);
    for (const ListedGroup& group : groups) write_group(text, group);
    if (groups.size() != group_count) text.gap();
    text.omitted(group_count - groups.size(), "group", "--limit");
  }

  static std::string in_words(const std::string& state) {
    if (state == "held_by_its_data") return "held by its data";
    return state == "cycle" ? "held by a cycle" : state;
  }

  void write_group(TextWriter& text, const ListedGroup& group) const {
    const Listed& first = group.first;
    Text subject(first.function.empty() ? "a finalizer" : as_call(first.function), Style::kName);
    if (first.block) subject += " of " + text_of(*first.block);
    if (group.count > 1) subject += fmt::format(" and {} more", format_count(group.count - 1));
    text.gap();
    text.line(subject);
    const Wording& wording = wording_of(first.wait);
    const Style style = first.wait <= Wait::kQueued ? Style::kWarning : Style::kPlain;
    if (first.thread) {
      text.line({first.thread->title() + " is running it:", style}, 2);
    } else if (first.wait == Wait::kQueued) {
      text.line({fmt::format("it is due, and waits for {}", queue_waits_for), style}, 2);
    } else {
      text.line({wording.reason, style}, 2);
    }
    for (const SourceLocation& call : first.calls) text.line(describe_location(call), 4);
    if (first.wait == Wait::kOwnData) {
      text.line(first.data - first.block->address < first.block->size
                    ? "the data is the block itself"
                    : "the data is " + address_text(first.data),
                4);
    }
    if (group.path && group.path->root) write_path(text, *group.path, "", 4);
    if (group.path && !group.path->root) write_hops(text, *group.path, 4);
    if (*wording.cure != 0) text.line(wording.cure, 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", count);
    json.object("states", [&] {
      for (const auto& [state, number] : states) json.field(state, number);
    });
    json.field("queue_waits_for", queue_waits_for).field("finalizers", finalizers);
    json.objects("groups", groups, [&](const ListedGroup& group) {
      json.field("count", group.count).name("type", group.type).field("example", group.first);
      json.field("path", group.path);
    });
  }
};

std::string name_function(const Symbols& symbols, Address function) {
  if (function == 0) return {};
  const std::optional<Symbol> symbol = symbols.containing(function);
  return symbol ? symbol->name : symbols.describe(function);
}

Listed list(Session& session, const WaitingFinalizer& waiting) {
  const Finalizer& finalizer = waiting.finalizer;
  Listed listed{.wait = waiting.wait,
                .function = name_function(session.symbols(), finalizer.function),
                .data = finalizer.data};
  if (finalizer.block != kNoBlock) listed.block = label_block(session, finalizer.block);
  if (waiting.wait != Wait::kRunning) return listed;
  for (const InspectedThread& thread : all_threads(session)) {
    if (thread.label.os_id == finalizer.thread) listed.thread = thread.label;
  }
  listed.calls = calls_in(session, finalizer);
  return listed;
}

std::unique_ptr<Result> run(Request& request) {
  const std::uint64_t limit = read_limit(request);
  Session& session = request.session();
  const FinalizerWaits waits = find_finalizer_waits(session.view(), request.zone());
  auto result = std::make_unique<FinalizersResult>();
  result->count = waits.all.size();
  result->group_count = waits.groups.size();
  const bool is_one_running = !waits.all.empty() && waits.all[0].wait == Wait::kRunning;
  result->queue_waits_for =
      is_one_running ? "the finalizer that is running" : waits.queue_waits_for;
  bool calls_any_dead = false;
  for (const WaitingFinalizer& waiting : waits.all) {
    const std::string_view state = wording_of(waiting.wait).state;
    for (auto& [name, number] : result->states) number += name == state ? 1 : 0;
    calls_any_dead |= waiting.wait >= Wait::kUnknown;
    if (result->finalizers.size() < limit) result->finalizers.push_back(list(session, waiting));
  }
  for (const FinalizerGroup& group : waits.groups) {
    if (result->groups.size() == limit) break;
    result->groups.push_back({list(session, group.first), group.type, group.count,
                              explain_wait(session.view(), group.first)});
  }
  if (calls_any_dead) warn_of(session.view().certainty(), *result);
  return result;
}

}  // namespace

Command finalizers_command() {
  return {.name = "finalizers",
          .brief = "why each finalizer or destructor has not run",
          .description =
              "A finalizer's block may still be reachable, be on a cycle of ordered finalizers, or "
              "be held by the finalizer's own data. Or the finalizer is due, and nothing runs the "
              "queue. For one that is running, it shows where the thread stands.",
          .example = "finalizers",
          .options = {limit_option("finalizers and groups of them")},
          .run = run};
}

}  // namespace inspector
