// What every command has in common: options, help, errors, escaping, and one index for a stop.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "debugger/commands/arguments.h"
#include "debugger/render/json_writer.h"
#include "debugger/render/text_writer.h"
#include "tests/debugger/commands/command_fixture.h"
#include "tests/debugger/fakes/chain_heap.h"
#include "tests/debugger/fakes/progress.h"

namespace inspector {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::StartsWith;
using Framework = CommandTest;

TEST(Arguments, OperandsMayLookLikeOptions) {
  const Option options[] = {{"--out"}, {"--ignore", "WHAT", "", true}};
  const std::string words[] = {"p->next", "-",           "-1", "--ignore", "[a,b]", "++",
                               "--out",   "--ignore=-x", "",   "--",       "--out"};
  const Arguments arguments = parse_arguments(options, words);
  EXPECT_THAT(arguments.operands, ElementsAre("p->next", "-", "-1", "++", "", "--out"));
  EXPECT_THAT(arguments.options,
              ElementsAre(Pair("--ignore", "[a,b]"), Pair("--out", ""), Pair("--ignore", "-x")));
}

TEST_F(Framework, AUsageErrorNamesItsCauseAndNeedsNoProgram) {
  const std::pair<const char*, const char*> cases[] = {
      {"rots", "there is no command 'rots'; `gc help` lists them"},
      {"roots", "an address is needed; see `gc roots --help`"},
      {"roots x --max-path 3", "there is no option --max-path;"},
      {"roots x --max-paths", "--max-paths needs a value: --max-paths N;"},
      {"roots x --max-paths --json", "--max-paths needs a value"},
      {"roots x --max-paths -1", "--max-paths needs a number or 'all', not '-1';"},
      {"roots x --max-paths 99999999999999999999", "--max-paths needs a number"},
      {"roots x --max-paths 1 --max-paths 2", "--max-paths may be given only once;"},
      {"roots x --max-hops 1", "--max-hops must be at least 2"},
      {"roots x --json=yes", "--json takes no value;"},
      {"roots x --type T", "give an address or --type, not both;"},
      {"blocks --min-size 4Q", "--min-size needs a size such as 4096 or 64K, not '4Q';"},
      {"blocks --min-size nan", "--min-size needs a size"},
      {"new --sort colour", "--sort takes address, size, retained or retain-count, not 'colour';"},
      {"types --sort size", "--sort takes bytes, count or retained, not 'size';"},
      {"path a", "two addresses are needed"},
      {"path a + 1 b", "two addresses are needed"},
      {"stats now", "stats takes only options, not 'now';"}};
  for (const auto& [line, message] : cases) EXPECT_THAT(error(line), StartsWith(message));
  EXPECT_EQ(session, nullptr);
}

TEST_F(Framework, EveryCommandHasHelpWithAnExampleThatFitsATerminal) {
  for (const CommandSummary& command : describe_commands("gc")) {
    EXPECT_EQ(text(command.name + " --help"), command.help);
    EXPECT_EQ(text("help " + command.name), command.help);
    EXPECT_THAT(command.help, HasSubstr("Example:\n  gc " + command.name));
    EXPECT_THAT(command.help, HasSubstr("--json"));
    EXPECT_THAT(text(""), HasSubstr(command.brief));
    std::istringstream lines(command.help);
    for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 100U) << line;
  }
  EXPECT_EQ(session, nullptr);
}

TEST_F(Framework, AnAddressThatIsNoBlockGetsOneLine) {
  heap->add_global("g_one", heap->add());
  EXPECT_EQ(error("roots 0"), "the address is NULL, which is no block");
  EXPECT_EQ(error("refs 0x20"), "0x20 is not a block: it is in none of the snapshot's blocks");
  EXPECT_EQ(error("cut g_two"), "'g_two' is neither a number nor a global that holds a block");
  EXPECT_THAT(text("roots g_one"), StartsWith("block 0x10000: 32 B"));
  EXPECT_THAT(text("roots 65540"), StartsWith("block 0x10000: 32 B"));
}

TEST_F(Framework, AZoneIsChosenByNameOrNumber) {
  heap->all_zones.push_back({"scripts", "barriered", "marking", {{"heap_bytes", 2048}}});
  heap->add_global("g_main", heap->add("Main"));
  heap->add_global("g_script", heap->add("Script"));
  heap->entries[1].block.zone = 1;
  for (const std::string command : {"blocks", "types", "top", "stats"}) {
    EXPECT_THAT(text(command + " --zone scripts"), Not(HasSubstr("ain")));
    EXPECT_THAT(text(command + " --zone 0"), Not(HasSubstr("cript")));
    EXPECT_THAT(text(command), HasSubstr("2 blocks"));
  }
  EXPECT_THAT(text("stats"), HasSubstr("\"scripts\": barriered, marking, 1 block, 32 B\n"
                                       "  roots: 1 global\n  heap  2.0 KiB\n"));
  EXPECT_EQ(error("roots g_main --zone 1"), "0x10000 is in zone \"main\", not in \"scripts\"");
  EXPECT_EQ(error("top --zone x"),
            "there is no zone \"x\"; the zones are: 0 \"main\", 1 \"scripts\"");
}

TEST_F(Framework, NamesFromTheTargetCannotSteerATerminalOrBreakJson) {
  heap->add_global("g\n\xff\xe2\x80\xae", heap->add("\x1b[2J\"\\N<b>\xc3\xa9"));
  EXPECT_THAT(text("roots 0x10000"), HasSubstr(R"(global g\x0a\xff\xe2\x80\xae)"));
  EXPECT_THAT(text("roots 0x10000"), HasSubstr("\\x1b[2J\"\\N<b>\xc3\xa9"));
  EXPECT_THAT(text("roots 0x10000 --json"), HasSubstr(R"("type": "\u001b[2J\"\\N<b>\u00e9")"));
  EXPECT_THAT(text("roots 0x10000 --json"), HasSubstr(R"("name": "g\n\ufffd\u202e")"));
  EXPECT_THAT(text("roots 0x10000 --dot"), HasSubstr(R"(\\x1b&#91;2J&#34;\\N&#60;b&#62;)"));
  EXPECT_EQ(text("types").find('\x1b'), std::string::npos);
  colour = true;
  EXPECT_THAT(text("types"), HasSubstr("\x1b[36m\\x1b[2J"));
  EXPECT_EQ(text("types --json").find('\x1b'), std::string::npos);
}

TEST_F(Framework, OneIndexServesEveryQueryAtAStop) {
  struct CountingHeap : FakeHeap {
    mutable int scans = 0;
    void scan(BlockId first, std::span<std::uint32_t> counts,
              FlatArray<BlockId>& targets) const override {
      ++scans;
      FakeHeap::scan(first, counts, targets);
    }
  };
  const auto counting = std::make_shared<CountingHeap>();
  heap = counting;
  heap->add_global("g", heap->add());
  text("stats");
  text("block g --json");
  EXPECT_EQ(counting->scans, 0);
  for (const char* line :
       {"roots g", "refs g", "top", "cut g --ignore stacks", "types", "roots g"}) {
    text(line);
  }
  EXPECT_EQ(counting->scans, 1);
}

TEST_F(Framework, AnInterruptionAtAnyStepLeavesTheNextAnswerRight) {
  heap = std::make_shared<ChainHeap>(2000, true);
  for (const char* line : {"roots 0x18000", "top", "types", "roots --type Node"}) {
    session.reset();
    const std::string expected = text(line);
    int steps = 0;
    for (;; ++steps) {
      session.reset();
      InterruptAtStep impatient(steps);
      progress = &impatient;
      const CommandOutput output = run(line);
      progress = nullptr;
      if (output.status == Status::kAnswered) break;
      ASSERT_EQ(output.error, "interrupted");
      ASSERT_EQ(text(line), expected) << "after step " << steps;
    }
    EXPECT_GT(steps, 3);
  }
}

TEST_F(Framework, NoCommandGoesThroughTheHeapWithoutCheckingForCtrlC) {
  constexpr BlockId kBlocks = 1'000'000;
  struct CountingHeap : ChainHeap {
    mutable WorkBetweenChecks questions;
    CountingHeap() : ChainHeap(kBlocks, true) {}
    Block block(BlockId id) const override { return questions.add(1), ChainHeap::block(id); }
    const Entry& entry(BlockId id) const override { return questions.add(1), ChainHeap::entry(id); }
    void scan(BlockId first, std::span<std::uint32_t> counts,
              FlatArray<BlockId>& targets) const override {
      questions.add(counts.size());
      ChainHeap::scan(first, counts, targets);
    }
  };
  const auto counting = std::make_shared<CountingHeap>();
  heap = counting;
  progress = &counting->questions;
  const std::string last = at(kBlocks - 1);
  for (const std::string& line : std::vector<std::string>{
           "roots --sizes " + last, "roots --ignore doubtful " + last, "roots --type Node",
           "refs " + last, "path g_head " + last, "cut " + last, "stats", "top", "types --sizes",
           "sites", "blocks --sort retained", "retained", "new", "large", "snapshot /dev/null",
           "export /dev/null --format folded", "export /dev/null --format heapsnapshot"}) {
    text(line);
    EXPECT_LT(counting->questions.take_most(), kBlocks / 2)
        << line << ": " << counting->questions.place();
  }
}

TEST_F(Framework, RunningOutOfMemoryIsAMessageAndTheSessionLives) {
  heap = std::make_shared<ChainHeap>(10'000'000, false);
  rlim_t mapped_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages;
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit tight = {mapped_pages * getpagesize() + (60 << 20), before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  const CommandOutput output = run("roots 0x10020");
  setrlimit(RLIMIT_AS, &before);
  EXPECT_EQ(output.error, "the inspector ran out of memory; the program is unharmed");
  EXPECT_THAT(text("roots 0x10020"), HasSubstr("1. global g_head"));
}

TEST(Format, NumbersReadEasily) {
  EXPECT_EQ(format_count(999), "999");
  EXPECT_EQ(format_count(1'234'567), "1,234,567");
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(1'258'291), "1.2 MiB");
  EXPECT_EQ(format_bytes((1 << 20) - 1), "1.0 MiB");
  EXPECT_EQ(format_bytes(~std::uint64_t{0}), "16.0 EiB");
  EXPECT_EQ(format_share(1, 1000), "<1%");
  EXPECT_EQ(format_share(999, 1000), ">99%");
  EXPECT_EQ(format_line("/src/editor.cpp", 88), "editor.cpp:88");
}

TEST(Format, TablesAlignAndDropEmptyColumns) {
  TextWriter text;
  text.table({{{"name"}, {"unused"}, {"size", Align::kRight}, {"note"}},
              {{"\xc3\xa9", "", "12345", ""}, {"a line that runs on"}, {"bb", "", "1", "x"}}},
             2);
  EXPECT_EQ(text.str(),
            "  name   size  note\n  \xc3\xa9     12345\n  a line that runs on\n"
            "  bb        1  x\n");
}

TEST(Format, JsonNests) {
  JsonWriter json;
  json.object([&] {
    json.address("at", 255).name("none", "").field("list", std::vector<int>{1, 2});
    json.objects("rows", std::vector<bool>{true}, [&](bool row) { json.field("ok", row); });
  });
  EXPECT_EQ(json.str(), R"({"at": "0xff", "none": null, "list": [1, 2], "rows": [{"ok": true}]})");
}

}  // namespace
}  // namespace inspector
