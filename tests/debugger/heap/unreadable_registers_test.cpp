// A debugger that shows fewer registers than the processor has. Which ones a real debugger leaves
// out depends on the machine, so here the test is the debugger.
#include <gmock/gmock.h>

#include "debugger/front_end/stop_tracker.h"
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
  std::optional<Address> evaluate(const std::string& /*expression*/) override { return {}; }
  void write(Address /*address*/, std::span<const std::byte> /*bytes*/) override {}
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
  EXPECT_THAT(answer({"roots", hex(dead_)}),
              AllOf(HasSubstr("unreachable"), warns_of("AVX-512"), Not(warns_of("AVX"))));

  debuggee_->vector_registers = {{"xmm0", {0, 0}}};
  EXPECT_THAT(answer({"roots", hex(dead_)}),
              AllOf(warns_of("AVX-512"), warns_of("AVX"), Not(warns_of("SSE"))));
}

TEST_F(UnreadableRegisters, AreNamedByEveryAnswerThatCallsABlockUnreachable) {
  for (const std::vector<std::string>& words : {std::vector<std::string>{"roots", hex(dead_)},
                                                {"cut", hex(dead_)},
                                                {"blocks", "--unreachable"},
                                                {"types"}}) {
    EXPECT_THAT(answer(words), warns_of("SSE")) << words[0];
  }
  EXPECT_THAT(answer({"roots", "g_first"}), Not(HasSubstr("warning")));
}

// A debugger that is older than the processor does not know what it leaves out.
TEST_F(UnreadableRegisters, OfALocalProcessAreFoundByAskingTheProcessor) {
  debuggee_->is_local = debuggee_->believes_it_shows_all = true;
  const std::string text = answer({"roots", hex(dead_)});
  EXPECT_THAT(text, warns_of("SSE"));
  EXPECT_EQ(testing::Value(text, warns_of("AVX-512")), __builtin_cpu_supports("avx512f") != 0);
}

}  // namespace
}  // namespace inspector
