// stack: the words of a thread's stack, with the blocks that they point into.
#include <fmt/core.h>

#include "debugger/analysis/root_slots.h"
#include "debugger/commands/common/inspected_threads.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/pointee.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

// JSON has every word, unless there are more than this and no --limit asks for them.
constexpr std::uint64_t kMostWordsInJson = 100'000;

struct StackWord {
  Address slot = 0;
  Pointee pointee;
  bool is_root = false;
  bool in_red_zone = false;
  RootName name;

  std::string variable() const { return RootLabel{.name = name}.variable(); }
};

struct ThreadStack {
  ThreadLabel thread;
  std::optional<Address> stack_pointer;
  std::vector<AddressRange> ranges;
  std::uint64_t word_count = 0;
  std::uint64_t pointer_count = 0;
  std::vector<StackWord> words;
};

Text remarks_on(const StackWord& word) {
  Text text = word.pointee.block ? word.pointee.text() : Text();
  const auto add = [&](bool applies, const Text& more) {
    if (applies) text += text.empty() ? more : "  " + more;
  };
  add(word.in_red_zone, {"(red zone)", Style::kFaint});
  add(word.pointee.block && !word.is_root, {"(not a root)", Style::kWarning});
  add(word.is_root && !word.name.doubt.empty(), {"(may be stale)", Style::kFaint});
  return text;
}

void write_words(TextWriter& text, const std::vector<StackWord>& words) {
  Table table{{{}, {}, {}, {}, {}}};
  std::optional<std::uint32_t> frame;
  for (const StackWord& word : words) {
    if (word.name.frame && word.name.frame != frame) {
      frame = word.name.frame;
      const SourceLocation location{word.name.function, word.name.file, word.name.line};
      table.add({fmt::format("#{} {}", *frame, describe_location(location))});
    }
    table.add({"  " + address_text(word.slot), fmt::format("{:#018x}", word.pointee.value),
               Text(word.variable(), Style::kName), remarks_on(word), ""});
  }
  text.table(table, 2);
}

struct StackResult : Result {
  bool lists_all_words = false;
  std::uint64_t thread_count = 0;
  std::vector<ThreadStack> threads;

  void write_text(TextWriter& text) const override {
    for (const ThreadStack& stack : threads) {
      text.gap();
      text.line(Text(stack.thread.title(), Style::kBold) +
                fmt::format(": {} in use, {} into the heap", counted(stack.word_count, "word"),
                            counted(stack.pointer_count, "points", "point")));
      write_words(text, stack.words);
      const std::uint64_t wanted = lists_all_words ? stack.word_count : stack.pointer_count;
      text.omitted(wanted - stack.words.size(), "word", "--limit", 2);
    }
    text.omitted(thread_count - threads.size(), "thread", "--limit");
    if (lists_all_words) return;
    text.gap();
    text.line({"Only pointers into the heap are shown; --all shows every word.", Style::kFaint});
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", thread_count);
    json.objects("threads", threads, [&](const ThreadStack& stack) {
      stack.thread.write_fields(json);
      json.address("stack_pointer", stack.stack_pointer);
      json.objects("ranges", stack.ranges, [&](AddressRange range) {
        json.address("begin", range.begin).address("end", range.end);
      });
      json.field("word_count", stack.word_count).field("pointer_count", stack.pointer_count);
      json.objects("words", stack.words, [&](const StackWord& word) {
        json.address("slot", word.slot);
        word.pointee.write_fields(json);
        if (!word.pointee.block) return;
        json.field("is_root", word.is_root).field("in_red_zone", word.in_red_zone);
        json.field("frame", word.name.frame).name("function", word.name.function);
        json.name("variable", word.variable()).name("doubt", word.name.doubt);
      });
    });
  }
};

class StackLister {
 public:
  StackLister(Request& request, StackResult& result)
      : request_(request),
        session_(request.session()),
        result_(result),
        namer_(session_),
        root_slots_(root_slots(session_.heap())),
        limit_(request.number("--limit", request.has("--json")  ? kMostWordsInJson
                                         : request.has("--all") ? kNoLimit
                                                                : read_limit(request))) {}

  ThreadStack list(const InspectedThread& thread) {
    ThreadStack stack{thread.label, find_stack_pointer(thread.registers()), thread.stack_in_use()};
    MemoryCache memory(session_.target());
    bool is_complete = !stack.ranges.empty();
    for (const AddressRange range : stack.ranges) {
      is_complete &= memory.for_each_word(
          range, [&](Address slot, Address value) { add(stack, slot, value); });
    }
    if (!is_complete) {
      result_.warnings.push_back("not all of the stack of " + thread.label.title() +
                                 " can be read");
    }
    return stack;
  }

 private:
  void add(ThreadStack& stack, Address slot, Address value) {
    if (stack.word_count++ % 256 == 0) session_.progress().step("reading stacks", 0);
    const BlockId block = is_in_zone(session_.heap(), value, request_.zone())
                              ? session_.heap().find(value)
                              : kNoBlock;
    stack.pointer_count += block != kNoBlock;
    if (stack.words.size() >= limit_ || (block == kNoBlock && !result_.lists_all_words)) return;
    const Address top = stack.stack_pointer.value_or(0);
    StackWord& word = stack.words.emplace_back(StackWord{
        slot, {value}, root_slots_.contains(slot), slot < top && top - slot <= kRedZoneBytes});
    if (block != kNoBlock) word.pointee = find_pointee(session_, namer_, value);
    if (block == kNoBlock && request_.has("--json")) return;
    word.name =
        session_.names().root({RootKind::kStack, false, block, slot, value, stack.thread.os_id});
  }

  Request& request_;
  Session& session_;
  StackResult& result_;
  Namer namer_;
  std::unordered_set<Address> root_slots_;
  std::uint64_t limit_;
};

std::unique_ptr<Result> run(Request& request) {
  const std::vector<InspectedThread> threads = chosen_threads(request);
  auto result = std::make_unique<StackResult>();
  result->lists_all_words = request.has("--all") || request.has("--json");
  result->thread_count = threads.size();
  StackLister lister(request, *result);
  for (const InspectedThread& thread : threads) {
    if (result->threads.size() >= read_limit(request)) break;
    result->threads.push_back(lister.list(thread));
  }
  return result;
}

}  // namespace

Command stack_command() {
  return {.name = "stack",
          .operands = "[THREAD]",
          .brief = "a thread's stack words, and the blocks that they point to",
          .description =
              "THREAD is a number, an OS id or a name; without one, every thread is shown. The "
              "words are those that a collection scans, from the red zone up, by frame.",
          .example = "stack 1 --all",
          .options = {{"--all", "", "show every word, as JSON does, not only the heap pointers"},
                      {"--limit", "N", "show at most N threads and N words of each, or all"}},
          .run = run};
}

}  // namespace inspector
