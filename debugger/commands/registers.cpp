// registers: a thread's registers, with the blocks that they point into.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "debugger/analysis/root_slots.h"
#include "debugger/commands/common/inspected_threads.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/pointee.h"
#include "debugger/support/word_lists.h"

namespace inspector {
namespace {

struct LanePointer {
  std::size_t lane = 0;
  Pointee pointee;
  bool is_root = false;
  std::string variable;
};

struct ListedRegister {
  Register held;
  std::vector<LanePointer> pointers;

  // Without the upper lanes that are zero.
  std::size_t lanes_in_use() const {
    const auto last = std::find_if(held.words.rbegin(), held.words.rend(),
                                   [](std::uint64_t word) { return word != 0; });
    return held.words.rend() - last;
  }
};

struct ThreadRegisters {
  ThreadLabel thread;
  bool is_parked = false;
  std::vector<ListedRegister> registers;
};

Text pointer_text(const LanePointer& pointer) {
  Text text = pointer.pointee.text();
  if (!pointer.variable.empty()) text += "  variable " + Text(pointer.variable, Style::kName);
  return pointer.is_root ? text : text + Text("  (not a root)", Style::kWarning);
}

void add_rows(Table& table, const ListedRegister& listed, bool in_full) {
  constexpr std::size_t kLanesInRow = 4;
  const std::vector<std::uint64_t>& words = listed.held.words;
  const Text name(listed.held.name, Style::kName);
  if (words.size() == 1) {
    if (!in_full && listed.pointers.empty()) return;
    table.add({name, fmt::format("{:#018x}", words[0]),
               listed.pointers.empty() ? Text() : pointer_text(listed.pointers[0])});
    return;
  }
  for (std::size_t first = 0; in_full && first < listed.lanes_in_use(); first += kLanesInRow) {
    std::string lanes;
    for (std::size_t i = first; i < std::min(first + kLanesInRow, listed.lanes_in_use()); ++i) {
      lanes += fmt::format("{}{:#x}", i == first ? "" : " ", words[i]);
    }
    table.add({first == 0 ? name : Text(), lanes});
  }
  for (const LanePointer& pointer : listed.pointers) {
    table.add({name + fmt::format("[{}]", pointer.lane),
               fmt::format("{:#018x}", pointer.pointee.value), pointer_text(pointer)});
  }
}

struct RegistersResult : Result {
  bool in_full = false;
  std::uint64_t thread_count = 0;
  std::vector<ThreadRegisters> threads;

  void write_thread(TextWriter& text, const ThreadRegisters& one) const {
    text.gap();
    text.line(Text(one.thread.title(), Style::kBold) +
              (one.is_parked ? ", as it was when the collector took it over" : ""));
    Table table{{{}, {}, {}}};
    std::uint64_t zero_vectors = 0;
    for (const ListedRegister& listed : one.registers) {
      const bool is_mask = listed.held.name.starts_with('k');
      const bool is_idle = (listed.held.words.size() > 1 || is_mask) && listed.lanes_in_use() == 0;
      zero_vectors += is_idle;
      if (!is_idle) add_rows(table, listed, in_full);
    }
    text.table(table, 2);
    if (one.registers.empty()) {
      text.line("its registers cannot be read", 2);
    } else if (!in_full && table.rows.empty()) {
      text.line("no register points into the heap", 2);
    } else if (in_full && zero_vectors != 0) {
      text.line({"vector and mask registers that are not shown, and upper lanes, are zero",
                 Style::kFaint},
                2);
    }
  }

  void write_text(TextWriter& text) const override {
    for (const ThreadRegisters& one : threads) write_thread(text, one);
    text.omitted(thread_count - threads.size(), "thread", "--limit");
    if (in_full) return;
    text.gap();
    text.line({"Only pointers into the heap are shown; a THREAD or --all shows every register.",
               Style::kFaint});
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", thread_count);
    json.objects("threads", threads, [&](const ThreadRegisters& one) {
      one.thread.write_fields(json);
      json.field("parked", one.is_parked);
      json.objects("registers", one.registers, [&](const ListedRegister& listed) {
        json.field("name", listed.held.name);
        json.array("words", listed.held.words, [&](std::uint64_t word) { json.value(hex(word)); });
        json.objects("pointers", listed.pointers, [&](const LanePointer& pointer) {
          json.field("lane", pointer.lane).field("is_root", pointer.is_root);
          pointer.pointee.write_fields(json);
          json.name("variable", pointer.variable);
        });
      });
    });
  }
};

ThreadRegisters list_registers(Request& request, Namer& namer, const InspectedThread& thread) {
  Session& session = request.session();
  std::set<Address> root_values;
  for (const Root& root : session.heap().roots()) {
    if (root.kind == RootKind::kRegister && root.thread == thread.label.os_id) {
      root_values.insert(root.value);
    }
  }
  ThreadRegisters result{thread.label, thread.is_parked()};
  for (const Register& held : thread.registers()) {
    ListedRegister& listed = result.registers.emplace_back(ListedRegister{held});
    for (std::size_t lane = 0; lane < held.words.size(); ++lane) {
      const Address value = held.words[lane];
      const BlockId block = session.heap().find(value);
      if (block == kNoBlock || !is_in_zone(session.heap(), value, request.zone())) continue;
      const Root place{RootKind::kRegister, false, block, 0, value, thread.label.os_id, held.name};
      std::string variable = label_root(session, place).variable();
      listed.pointers.push_back({lane, find_pointee(session, namer, value),
                                 root_values.contains(value),
                                 variable == held.name ? "" : variable});
    }
  }
  return result;
}

std::unique_ptr<Result> run(Request& request) {
  const std::vector<InspectedThread> threads = chosen_threads(request);
  Session& session = request.session();
  auto result = std::make_unique<RegistersResult>();
  result->in_full = threads.size() == 1 || request.has("--all");
  result->thread_count = threads.size();
  Namer namer(session);
  for (const InspectedThread& thread : threads) {
    if (result->threads.size() >= read_limit(request)) break;
    session.progress().step("reading registers",
                            double(result->threads.size()) / double(threads.size()));
    result->threads.push_back(list_registers(request, namer, thread));
  }
  if (const auto kinds = session.target().unreadable_registers(); !kinds.empty()) {
    result->warnings.push_back(
        fmt::format("the {} registers cannot be read here", list_in_words(kinds)));
  }
  return result;
}

}  // namespace

Command registers_command() {
  return {.name = "registers",
          .operands = "[THREAD]",
          .brief = "a thread's registers, and the blocks that they point to",
          .description =
              "THREAD is a number, an OS id or a name; without one, every thread is shown. For a "
              "thread that the collector has parked, these are the registers that it was "
              "interrupted with. Vector lanes are 64 bits wide, lowest first.",
          .example = "registers 1",
          .options = {{"--all", "", "with several threads, show more than the heap pointers"},
                      limit_option("threads")},
          .run = run};
}

}  // namespace inspector
