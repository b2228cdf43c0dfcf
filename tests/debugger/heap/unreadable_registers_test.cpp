// A debugger that shows fewer registers than the processor has. Which ones a real debugger leaves
// out depends on the machine, so here the test is the debugger.
#include <gmock/gmock.h>

#include <thread>

#include "debugger/front_end/stop_tracker.h"
#include "debugger/target/x86_64/processor_maker.h"
#include "tests/debugger/heap/traced_program.h"

namespace inspector {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class ShortSightedDebuggee : public Debuggee {
 public:
  explicit ShortSightedDebuggee(const TracedProgram& program) : program_(program) {}

  std::string stop_token() override { return "the only stop"; }
  Origin origin() override { return {static_cast<pid_t>(program_.threads()[0].os_id), is_local}; }
  bool shows_all_registers() const override { return believes_it_shows_all; }
  bool may_assume_intel() const override { return is_gdbserver_13; }
  std::optional<Address> evaluate(const std::string& /*expression*/) override { return {}; }
  void write(Address /*address*/, std::span<const std::byte> /*bytes*/) override {}
  void stop_in(const std::string& /*function*/) override {}
  void stop_when_unmarked(std::span<const MarkPlace> /*places*/) override {}
  std::uint64_t selected_thread() override { return program_.threads()[0].os_id; }
  void show_frame(std::uint32_t /*number*/) override {}
  std::vector<Region> regions() override { return program_.regions(); }
  std::vector<Module> modules() override { return program_.modules(); }
  bool read_all(Address address, std::span<std::byte> into) override {
    return program_.read(address, into) == into.size();
  }

  std::vector<Thread> threads() override {
    std::vector<Thread> threads = program_.threads();
    for (Thread& thread : threads) {
      std::erase_if(thread.registers,
                    [](const Register& one) { return one.name.find("mm") != std::string::npos; });
      thread.registers.insert(thread.registers.end(), vector_registers.begin(),
                              vector_registers.end());
    }
    return threads;
  }

  bool is_local = false;
  bool believes_it_shows_all = false;
  bool is_gdbserver_13 = false;
  std::vector<Register> vector_registers;

 private:
  const TracedProgram& program_;
};

class UnreadableRegisters : public testing::Test {
 protected:
  void SetUp() override {
    program_.run_to_marker();
    dead_ = program_.hidden_address("g_hidden_dead");
  }

  std::string answer(const std::vector<std::string>& words) {
    const CommandOutput output = StopTracker(debuggee_).run(words, false, nullptr);
    EXPECT_EQ(output.error, "");
    return output.text;
  }

  static auto warns_of(const std::string& kind) {
    return HasSubstr("warning: the " + kind + " registers cannot be read here");
  }

  TracedProgram program_{{"large_heap_subject", "ring", "10"}};
  std::shared_ptr<ShortSightedDebuggee> debuggee_ =
      std::make_shared<ShortSightedDebuggee>(program_);
  Address dead_ = 0;
};

TEST_F(UnreadableRegisters, ABlockInOneIsNamedOrElseItsClassIs) {
  debuggee_->vector_registers = {{"zmm0", {0, 0, 0, 0, 0, dead_, 0, 0}}};
  EXPECT_THAT(answer({"roots", hex(dead_)}), AllOf(HasSubstr("zmm0"), Not(HasSubstr("warning"))));

  debuggee_->vector_registers = {{"ymm0", {0, 0, 0, 0}}};
  EXPECT_THAT(answer({"roots", hex(dead_)}), AllOf(HasSubstr("unreachable"), warns_of("AVX-512")));

  debuggee_->vector_registers = {{"xmm0", {0, 0}}};
  EXPECT_THAT(answer({"roots", hex(dead_)}), warns_of("AVX and AVX-512"));
}

TEST_F(UnreadableRegisters, AreNamedByEveryAnswerThatCallsABlockUnreachable) {
  for (const std::vector<std::string>& words : {std::vector<std::string>{"roots", hex(dead_)},
                                                {"cut", hex(dead_)},
                                                {"blocks", "--unreachable"},
                                                {"types"}}) {
    EXPECT_THAT(answer(words), warns_of("SSE, AVX and AVX-512")) << words[0];
  }
  EXPECT_THAT(answer({"roots", "g_first"}), Not(HasSubstr("warning")));
}

TEST_F(UnreadableRegisters, AreNamedOnceAStopInTextAndAlwaysInJson) {
  StopTracker tracker(debuggee_);
  const auto ask = [&](const std::vector<std::string>& words) {
    return tracker.run(words, false, nullptr).text;
  };
  const auto names_them = HasSubstr("registers cannot be read here");
  EXPECT_THAT(ask({"roots", hex(dead_), "--json"}), names_them);
  EXPECT_THAT(ask({"roots", hex(dead_)}), names_them);
  EXPECT_THAT(ask({"roots", hex(dead_)}), AllOf(HasSubstr("unreachable"), Not(names_them)));
  EXPECT_THAT(ask({"types"}), Not(names_them));
  EXPECT_THAT(ask({"roots", hex(dead_), "--json"}), names_them);
  tracker.forget();
  EXPECT_THAT(ask({"types"}), names_them);
}

// This thread is the program's tracer, as GDB's is.
TEST_F(UnreadableRegisters, OfALocalProcessAreTakenFromTheKernel) {
  debuggee_->is_local = true;
  debuggee_->vector_registers = {{"zmm0", {0, 0, 0, 0, 0, dead_, 0, 0}}};  // Misread.
  EXPECT_THAT(answer({"roots", hex(dead_)}),
              AllOf(HasSubstr("unreachable"), Not(HasSubstr("warning"))));
}

// A debugger that is older than the processor does not know what it leaves out.
TEST_F(UnreadableRegisters, OfALocalProcessWithAnotherTracerAreFoundByAskingTheProcessor) {
  debuggee_->is_local = debuggee_->believes_it_shows_all = true;
  std::string text;
  std::thread([&] { text = answer({"roots", hex(dead_)}); }).join();
  EXPECT_THAT(text, HasSubstr("warning: the SSE"));
  EXPECT_EQ(testing::Value(text, HasSubstr("AVX-512")), __builtin_cpu_supports("avx512f") != 0);
}

TEST_F(UnreadableRegisters, FromAnOldGdbserverAreTrustedOnlyOnIntel) {
  EXPECT_EQ(find_processor_maker(program_), __builtin_cpu_is("intel") ? ProcessorMaker::kIntel
                                            : __builtin_cpu_is("amd") ? ProcessorMaker::kAmd
                                                                      : ProcessorMaker::kUnknown);
  debuggee_->is_gdbserver_13 = debuggee_->believes_it_shows_all = true;
  debuggee_->vector_registers = {{"zmm0", {0, 0, 0, 0, 0, 0, 0, 0}}};
  EXPECT_EQ(testing::Value(answer({"roots", hex(dead_)}), warns_of("AVX-512")),
            __builtin_cpu_is("intel") == 0);
}

}  // namespace
}  // namespace inspector
