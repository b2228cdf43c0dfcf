// Stops a correct program anywhere in the collector, and asks about live blocks and dead ones.
//
// AUTOGC_STOP_SEED chooses the sample. AUTOGC_STOP_EVERYWHERE=1 makes the long run, as `./dev
// stops` does: every distinct instruction of every scene, and 14,000 random moments.
// AUTOGC_MODEL_STOPS says how often the short run stops the model test.
#include "tests/debugger/heap/stop_anywhere.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <set>
#include <unordered_map>

#include "debugger/analysis/symbol_cache.h"
#include "debugger/analysis/verify.h"
#include "debugger/analysis/view.h"
#include "debugger/heap/libauto/published.h"
#include "debugger/render/explained_path.h"
#include "debugger/render/faults.h"
#include "debugger/target/forwarding_target.h"
#include "tests/debugger/heap/model_shadow.h"
#include "tests/debugger/heap/traced_program.h"

namespace inspector {
namespace {

unsigned from_environment(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoul(text, nullptr, 10) : otherwise;
}

// A session owns its target, but the program outlives each stop's session.
struct LentTarget : ForwardingTarget {
  explicit LentTarget(Target& lent) { forward_to(lent); }
};

class StopAnywhere : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    fmt::print("AUTOGC_STOP_SEED={}\n", seed_);
    setenv("AUTO_TRACK_PAGES", GetParam() == "tracked" ? "1" : "0", 1);
  }
  void TearDown() override { unsetenv("AUTO_TRACK_PAGES"); }

  void start_subject(const std::string& mode) {
    program_.emplace(
        std::vector<std::string>{"stop_anywhere_subject", mode, GetParam(), std::to_string(seed_)});
    program_->run_to_marker();
    symbols_.emplace(*program_);
    scene_at_ = symbols_->find("scene").value().address;
  }

  void start_model_test() {
    std::vector<std::string> words{"model_test", "--seconds",          "100000", "--threads", "4",
                                   "--seed",     std::to_string(seed_)};
    if (GetParam() != "barriered") words.emplace_back("--plain");
    program_.emplace(std::move(words));
    for (bool has_started = false; !has_started;) {
      program_->run_for(20'000);
      const auto published = auto_heap::find_published_heap(*program_, symbols_.emplace(*program_));
      has_started = published && auto_heap::has_started(*program_, *published) &&
                    !blocks_known_to_be_live(*program_, *symbols_).empty();
    }
  }

  Scene scene() const { return program_->read_value<Scene>(scene_at_).value(); }

  void inspect_subject() {
    const auto session = open_stop();
    View& stop = session->view();
    check_live(stop, ~scene().hidden_live);
    if (!HasFailure()) explain(stop, ~scene().hidden_live);
    // Once the dead block is freed, its address may be reused. The size tells whether it has been.
    const BlockId dead = stop.heap().find(~scene().hidden_dead);
    if (dead != kNoBlock && stop.heap().block(dead).size / 1000 == kDeadBytes / 1000) {
      check_dead(stop, dead);
    }
  }

  void inspect_model_test() {
    const auto session = open_stop();
    View& stop = session->view();
    for (const Address live : blocks_known_to_be_live(*program_, *symbols_)) {
      if (!HasFailure()) check_live(stop, live);
    }
    for (const BlockId dead : blocks_known_to_be_dead(*program_, stop.heap())) {
      if (!HasFailure()) check_dead(stop, dead);
    }
  }

  void check_totals() const {
    fmt::print(
        "{} stops, {} unknown; live blocks reachable {} times; dead blocks unreachable {} times, "
        "and held by a stale word {} times\n",
        stops_, unknown_, live_and_reachable_, dead_and_unreachable_, dead_but_held_);
    EXPECT_LT(unknown_ * 100, stops_);
    EXPECT_GE(live_and_reachable_, stops_ - unknown_);
    EXPECT_GT(dead_and_unreachable_, dead_but_held_);
  }

  const unsigned seed_ = from_environment("AUTOGC_STOP_SEED", 1);
  const bool is_long_run_ = from_environment("AUTOGC_STOP_EVERYWHERE", 0) != 0;
  std::mt19937 random_{seed_};
  std::optional<TracedProgram> program_;
  std::uint64_t stops_ = 0;
  std::set<std::string> phases_;

 private:
  // Counts the stop, and expects no alarm from verify.
  std::unique_ptr<Session> open_stop() {
    auto session = std::make_unique<Session>(std::make_unique<LentTarget>(*program_), &cache_);
    ++stops_;
    unknown_ += !session->view().certainty().blind_spots.empty();
    phases_.insert(session->heap().zones().at(0).phase);
    const VerifyReport report = verify_heap(session->view(), {.most_listed = 3});
    for (const Fault& problem : report.problems) {
      ADD_FAILURE() << title_of(problem) << ": " << text_of(problem).plain() << "\n"
                    << whereabouts();
    }
    return session;
  }

  void check_live(View& stop, Address address) {
    const BlockId block = stop.heap().find(address);
    ASSERT_TRUE(block != kNoBlock && !stop.heap().block(block).condemned)
        << hex(address) << " is gone " << whereabouts();
    const bool is_reachable = stop.reachability().reachable(block);
    live_and_reachable_ += is_reachable;
    EXPECT_TRUE(is_reachable || !stop.heap().blind_spots().empty())
        << hex(address) << " is unreachable " << whereabouts();
  }

  // The rest of what `roots` does. Naming a stack slot unwinds a thread from wherever it stands.
  void explain(View& stop, Address address) {
    const BlockId block = stop.heap().find(address);
    const RootSearch search = stop.search_roots(block);
    EXPECT_EQ(search.root_count() != 0, stop.reachability().reachable(block)) << whereabouts();
    for (std::size_t number = 0; number < search.root_count(); ++number) {
      const auto path = explain_path(stop, search.path(number));
      EXPECT_EQ(path.target().address, address) << whereabouts();
    }
  }

  // A dead block may still be reachable, but only from a stale word in a register or a stack, which
  // a collection would heed too.
  void check_dead(View& stop, BlockId block) {
    if (!stop.reachability().reachable(block)) {
      ++dead_and_unreachable_;
      return;
    }
    ++dead_but_held_;
    const Root* root = stop.reachability().root_of(block);
    EXPECT_TRUE(root != nullptr &&
                (root->kind == RootKind::kStack || root->kind == RootKind::kRegister))
        << hex(stop.heap().block(block).address) << " is reachable " << whereabouts() << "\n"
        << path_to(stop, block);
  }

  static std::string path_to(View& stop, BlockId block) {
    TextWriter text;
    write_path(text, explain_path(stop, stop.reachability().path(block)));
    return text.str();
  }

  std::string whereabouts() const {
    std::string text = fmt::format("at stop {}", stops_);
    if (scene_at_ != 0) text += fmt::format(", in {}", scene().name);
    for (const Thread& thread : program_->threads()) {
      const Address next = thread.find_register("rip").value_or(0);
      const SourceLocation place = symbols_->inlined_call_sites(next + 1).front();
      text += fmt::format("\n  thread {} at {} {}:{}", thread.number, symbols_->describe(next),
                          place.file, place.line);
    }
    return text;
  }

  std::optional<Symbols> symbols_;
  SymbolCache cache_;
  Address scene_at_ = 0;
  std::uint64_t unknown_ = 0;
  std::uint64_t live_and_reachable_ = 0, dead_and_unreachable_ = 0, dead_but_held_ = 0;
};

TEST_P(StopAnywhere, WhileSingleStepping) {
  start_subject("steps");
  const unsigned one_in = is_long_run_ ? 1 : 50;
  for (; scene().name != std::string("end") && !HasFailure(); program_->run_to_marker()) {
    // A plain random sample would fall almost wholly inside loops, so we favour the first visit to
    // each instruction. The long run favours the second visit too, since only then is a loop's work
    // half done.
    std::unordered_map<Address, unsigned> visits;
    std::uint64_t steps = 0;
    const std::string name = scene().name;
    const auto wants_stop = [&](Address instruction) {
      ++steps;
      const bool is_early = ++visits[instruction] <= (is_long_run_ ? 2 : 1);
      // This scene's pause is short, so we can afford to stop between any two turns of its loop
      // over spans.
      if (name == "fiber_stack" && steps % 64 == 0) return true;
      return random_() % (is_early ? one_in : one_in * 200) == 0;
    };
    inspect_subject();
    while (!HasFailure() && !program_->step_until(wants_stop)) inspect_subject();
    if (HasFailure()) return;
    fmt::print("{}: {} steps over {} instructions\n", name, steps, visits.size());
  }
  check_totals();
  EXPECT_TRUE(phases_.contains("paused") && phases_.contains("finalizing"));
  EXPECT_EQ(phases_.contains("marking"), GetParam() != "plain");
}

TEST_P(StopAnywhere, AtRandomMomentsOfABusyProgram) {
  start_subject("busy");
  while (stops_ < (is_long_run_ ? 5000 : 250) && !HasFailure()) {
    program_->run_for(200 + random_() % 2000);
    inspect_subject();
  }
  check_totals();
}

TEST_P(StopAnywhere, AtRandomMomentsOfTheModelTest) {
  const unsigned wanted = is_long_run_ ? 2000 : from_environment("AUTOGC_MODEL_STOPS", 100);
  start_model_test();
  while (stops_ < wanted && !HasFailure()) {
    inspect_model_test();
    program_->run_for(200 + random_() % 4000);
  }
  check_totals();
}

INSTANTIATE_TEST_SUITE_P(Zones, StopAnywhere, testing::Values("barriered", "plain", "tracked"),
                         [](const auto& zone) { return zone.param; });

}  // namespace
}  // namespace inspector
