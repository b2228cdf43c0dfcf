// The commands on a real heap of many blocks: their use of the stack, and their heed of Ctrl-C.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "debugger/heap/libauto/libauto_heap.h"
#include "tests/debugger/audit/scratch.h"
#include "tests/debugger/fakes/progress.h"
#include "tests/debugger/heap/traced_program.h"
#include "tests/programs/small_stack.h"

namespace inspector {
namespace {

using testing::HasSubstr;

class LargeHeap : public InScratchFolder {
 protected:
  void start(const std::string& shape, int count) {
    program_.emplace(std::vector<std::string>{"large_heap_subject", shape, std::to_string(count)});
    program_->run_to_marker();
    open_session();
    last_ = hex(program_->hidden_address("g_hidden_last"));
    dead_ = hex(program_->hidden_address("g_hidden_dead"));
    write_file("rules.toml", "[[rule]]\ntype = 'Link'\nmax_retained_bytes = 0\n");
  }

  void open_session() {
    class CountedReads : public BorrowedTarget {
     public:
      CountedReads(const Target& target, WorkBetweenChecks& bytes)
          : BorrowedTarget(target), bytes_(bytes) {}
      std::size_t read(Address address, std::span<std::byte> into) const override {
        bytes_.add(into.size());
        return BorrowedTarget::read(address, into);
      }

     private:
      WorkBetweenChecks& bytes_;
    };
    session_ = std::make_shared<Session>(std::make_unique<CountedReads>(*program_, bytes_read_));
  }

  CommandOutput ask(const std::vector<std::string>& words, Progress* progress = nullptr) {
    return run_command({"gc", false, progress, [&] { return session_; }}, words);
  }
  std::string answer(const std::vector<std::string>& words, Progress* progress = nullptr) {
    const CommandOutput output = ask(words, progress);
    EXPECT_NE(output.status, Status::kCouldNotAnswer) << words[0] << ": " << output.error;
    return output.text;
  }

  // With operands that make each work hard.
  std::vector<std::vector<std::string>> every_command() const {
    std::vector<std::vector<std::string>> commands = {
        {"roots", last_, "--sizes"},
        {"roots", dead_},
        {"roots", last_, "--ignore", "doubtful"},
        {"roots", "--type", "Link"},
        {"refs", last_},
        {"block", last_},
        {"print", "g_first", "--depth", "all"},
        {"path", "g_first", last_},
        {"cut", last_},
        {"alloc-log", "show"},
        {"snapshot", "saved"},
        {"diff", "saved"},
        {"report", "heap.html", "saved"},
        {"export", "heap.heapsnapshot"},
        {"export", "heap.folded"},
        {"audit", "--rules", "rules.toml", "--html", "audit.html"}};
    std::set<std::string> listed = {"watch", "unwatch"};  // These need a debugger.
    for (const auto& words : commands) listed.insert(words[0]);
    for (const CommandSummary& command : describe_commands("gc")) {
      if (!listed.contains(command.name)) commands.push_back({command.name});
    }
    return commands;
  }

  std::optional<TracedProgram> program_;
  WorkBetweenChecks bytes_read_;
  std::shared_ptr<Session> session_;
  std::string last_, dead_;
};

TEST_F(LargeHeap, FreeCellsOfUnsweptAndHalfUsedSpansAreNoBlocks) {
  start("unswept", 100'000);
  const auto& spans = auto_heap::as_libauto(session_->heap())->blocks().spans();
  ASSERT_TRUE(std::any_of(spans.begin(), spans.end(), [](const auto& one) { return !one.swept; }));
  EXPECT_THAT(answer({"blocks", "--json"}), HasSubstr(R"("count": 100001,)"));
  EXPECT_THAT(answer({"blocks", "--unreachable", "--json"}), HasSubstr(R"("count": 1,)"));
  EXPECT_EQ(ask({"verify", "--strict"}).status, Status::kAnswered);
}

TEST_F(LargeHeap, ARingOfTenMillionBlocksIsExplainedAndExportedOnASmallStack) {
  start("ring", 10'000'000);
  run_on_small_stack([&] {
    EXPECT_THAT(answer({"roots", last_, "--json"}), HasSubstr(R"("length": 10000000,)"));
    answer({"export", "ring.folded"});
    EXPECT_EQ(read_file("ring.folded"), "g_first;Link 320000000\n");
    EXPECT_THAT(answer({"export", "heap.heapsnapshot"}), HasSubstr("10,000,000 reachable blocks"));
  });
}

// On a slow disk or a remote target, the delay after Ctrl-C grows with the bytes that a command
// reads between two checks.
TEST_F(LargeHeap, EveryCommandReadsLittleBetweenChecksForCtrlC) {
  constexpr int kBlocks = 250'000;
  start("ring", kBlocks);
  for (const auto& words : every_command()) {
    answer(words, &bytes_read_);
    EXPECT_LT(bytes_read_.take_most(), kBlocks * 32 / 4) << words[0] << ": " << bytes_read_.place();
  }
}

TEST_F(LargeHeap, CtrlCIsHeededWithinOneHugeArray) {
  constexpr int kSlots = 500'000;
  start("array", kSlots);
  // This builds the index, so that the steps that we count below come only from going through the
  // array.
  answer({"types"});
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"export", "heap.heapsnapshot"},
        {"cut", dead_, "--ignore", "doubtful"}}) {
    InterruptAtStep impatient(kSlots / 5000);
    EXPECT_EQ(ask(words, &impatient).error, "interrupted") << words[0];
  }
}

// The interruptions leave the heap reader, the debug info and type inference each half built.
TEST_F(LargeHeap, AnInterruptionAtAnyStepLeavesTheNextAnswerRight) {
  start("ring", 300);
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"roots", last_}, {"roots", dead_}, {"top"}, {"verify"}}) {
    open_session();
    const std::string expected = answer(words);
    int steps = 0;
    for (;; ++steps) {
      open_session();
      InterruptAtStep impatient(steps);
      const CommandOutput output = ask(words, &impatient);
      if (!impatient.has_interrupted()) break;
      ASSERT_EQ(output.error, "interrupted") << words[0] << ", step " << steps;
      ASSERT_EQ(answer(words), expected) << "after step " << steps;
    }
    EXPECT_GT(steps, 10);
  }
}

}  // namespace
}  // namespace inspector
