// On seeded heaps of real programs, a rule that is over by one never passes: whichever read fails,
// whichever page is missing, and whichever file cannot give its names.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "debugger/analysis/symbol_cache.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/snapshot/snapshot.h"
#include "tests/debugger/audit/scratch.h"
#include "tests/debugger/heap/traced_program.h"

namespace inspector {
namespace {

constexpr std::uint64_t kNever = ~std::uint64_t{0};

struct Harm {
  std::uint64_t failing_read = kNever;  // Counted from 0.
  std::uint64_t dies_at_read = kNever;
  AddressRange lost;
  std::size_t module_without_file = kNever;
};

// What an audit asked of its target.
struct Trace {
  std::uint64_t reads = 0;
  std::set<Address> pages;
};

class HarmedTarget : public BorrowedTarget {
 public:
  HarmedTarget(const Target& whole, const Harm& harm, Trace& trace)
      : BorrowedTarget(whole), harm_(harm), trace_(trace), modules_(whole.modules()) {
    if (harm.module_without_file != kNever) modules_[harm.module_without_file].file_matches = false;
  }

  const std::vector<Module>& modules() const override { return modules_; }
  bool has_died() const override { return trace_.reads > harm_.dies_at_read; }

  std::size_t read(Address address, std::span<std::byte> into) const override {
    if (trace_.reads++ == harm_.failing_read || has_died() || harm_.lost.contains(address))
      return 0;
    if (address < harm_.lost.begin) {
      into = into.first(std::min(into.size(), harm_.lost.begin - address));
    }
    const std::size_t count = BorrowedTarget::read(address, into);
    for (Address page = address / kTargetPageBytes * kTargetPageBytes; page < address + count;
         page += kTargetPageBytes) {
      trace_.pages.insert(page);
    }
    return count;
  }

 private:
  Harm harm_;
  Trace& trace_;
  std::vector<Module> modules_;
};

class NoFalsePass : public InScratchFolder,
                    public testing::WithParamInterface<std::tuple<std::string, int>> {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    program_.run_to_marker();
    const Symbols symbols(program_);
    count_ = program_.read_value<long>(symbols.find("g_item_count").value().address).value();
    write_rule(count_);
    ASSERT_EQ(audit({}).status, Status::kAnswered) << audit({}).text;
    write_rule(count_ - 1);
    ASSERT_EQ(audit({}).status, Status::kFoundProblems);
    whole_ = trace_;
  }

  // Picks a sample of reads, spread over a whole audit and different for each seed.
  std::vector<std::uint64_t> some_reads() const {
    constexpr std::uint64_t kSamples = 12;
    std::vector<std::uint64_t> reads = {whole_.reads - 1};
    for (std::uint64_t read = std::get<1>(GetParam()); read < whole_.reads;
         read += whole_.reads / kSamples + 1) {
      reads.push_back(read);
    }
    return reads;
  }

  static void write_rule(long limit) {
    write_file("r.toml",
               "[[rule]]\nignore='stacks'\ntype='item'\nmax_count=" + std::to_string(limit));
  }

  CommandOutput run_harmed(const Harm& harm, const std::vector<std::string>& words,
                           SymbolCache* cache = nullptr) {
    trace_ = {};
    const auto open = [&] {
      return std::make_shared<Session>(std::make_unique<HarmedTarget>(program_, harm, trace_),
                                       cache);
    };
    return run_command({.prefix = "gc", .session = open}, words);
  }
  CommandOutput audit(const Harm& harm, SymbolCache* cache = nullptr) {
    return run_harmed(harm, {"audit", "--rules", "r.toml"}, cache);
  }

  TracedProgram program_{{std::get<0>(GetParam()), std::to_string(std::get<1>(GetParam()))}};
  long count_ = 0;
  Trace trace_;
  Trace whole_;
};

TEST_P(NoFalsePass, WhicheverReadFails) {
  for (const std::uint64_t read : some_reads()) {
    EXPECT_NE(audit({.failing_read = read}).status, Status::kAnswered) << "read " << read;
  }
  // Once the symbols have been read, an audit is quick enough to try every read.
  SymbolCache cache;
  audit({}, &cache);
  audit({}, &cache);
  for (std::uint64_t read = 0, reads = trace_.reads; read < reads; ++read) {
    EXPECT_NE(audit({.failing_read = read}, &cache).status, Status::kAnswered) << "read " << read;
  }
}

TEST_P(NoFalsePass, WheneverTheProcessDies) {
  for (const std::uint64_t read : some_reads()) {
    const CommandOutput output = audit({.dies_at_read = read});
    EXPECT_EQ(output.status, Status::kCouldNotAnswer) << "read " << read;
    EXPECT_EQ(output.error, "the traced program died while it was being read") << "read " << read;
  }
}

TEST_P(NoFalsePass, WhicheverPageIsMissing) {
  SymbolCache cache;  // Only to save time.
  for (const Address page : whole_.pages) {
    const Harm harm = {.lost = {page, page + kTargetPageBytes}};
    EXPECT_NE(audit(harm, &cache).status, Status::kAnswered) << "page " << hex(page);
  }
}

TEST_P(NoFalsePass, WhicheverFileIsMissing) {
  for (std::size_t module = 0; module < program_.modules().size(); ++module) {
    const Harm harm = {.module_without_file = module};
    EXPECT_NE(audit(harm).status, Status::kAnswered) << program_.modules()[module].path;
    if (run_harmed(harm, {"snapshot", "s"}).status != Status::kAnswered) continue;
    const auto [copy, names] = open_snapshot("s");
    EXPECT_NE(run_on(copy, names, {"audit", "--rules", "r.toml"}).status, Status::kAnswered);
  }
}

TEST_P(NoFalsePass, AndALaterStopReadsNoSymbolsAgain) {
  SymbolCache cache;
  const auto symbols_at_new_stop = [&](const Harm& harm) {
    Session session(std::make_unique<HarmedTarget>(program_, harm, trace_), &cache);
    trace_ = {};
    EXPECT_TRUE(session.symbols().find("g_list"));
    // These are the reads of the modules' headers, made when their files are opened.
    return trace_.reads;
  };
  EXPECT_GT(symbols_at_new_stop({.failing_read = 0}), 0U);
  EXPECT_GT(symbols_at_new_stop({}), 0U) << "what was read beside a failure must not be kept";
  EXPECT_EQ(symbols_at_new_stop({}), 0U);
  EXPECT_GT(symbols_at_new_stop({.module_without_file = program_.modules().size() - 1}), 0U);
}

// WheneverTheProcessDies only simulates a death. Here the process is really killed.
TEST_P(NoFalsePass, AndAProcessThatIsKilledIsSaidToHaveDied) {
  const auto pid = static_cast<pid_t>(program_.threads()[0].os_id);
  const auto session = std::make_shared<Session>(std::make_unique<LocalProcess>(pid));
  const auto ask = [&](const std::vector<std::string>& words) {
    return run_command({.prefix = "gc", .session = [&] { return session; }}, words);
  };
  EXPECT_EQ(ask({"stats"}).status, Status::kAnswered);
  kill(pid, SIGKILL);
  while (waitpid(-pid, nullptr, __WALL) > 0) continue;
  const std::string died = "process " + std::to_string(pid) + " died while it was being read";
  EXPECT_EQ(ask({"types"}).error, died);
  EXPECT_EQ(ask({"audit", "--rules", "r.toml", "--junit", "j.xml"}).error, died);
  EXPECT_THAT(read_file("j.xml"), testing::HasSubstr(died));
}

INSTANTIATE_TEST_SUITE_P(Seeds, NoFalsePass,
                         testing::Combine(testing::Values("seeded_libauto_heap",
                                                          "seeded_boehm_heap"),
                                          testing::Values(1, 2)));

}  // namespace
}  // namespace inspector
