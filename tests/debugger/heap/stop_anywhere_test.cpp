// Stops a correct program anywhere in the collector, and asks about a live block and a dead one.
//
// AUTOGC_STOP_SEED chooses the sample. AUTOGC_STOP_EVERYWHERE=1 makes the long run: every distinct
// instruction of every scene, and 14,000 random moments.
#include "tests/debugger/heap/stop_anywhere.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <set>
#include <unordered_set>

#include "debugger/audit/verify.h"
#include "debugger/heap/libauto/published.h"
#include "debugger/heap/open_heap.h"
#include "debugger/naming/debug_info_names.h"
#include "tests/debugger/heap/traced_program.h"

namespace inspector {
namespace {

unsigned from_environment(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoul(text, nullptr, 10) : otherwise;
}

class StopAnywhere : public testing::TestWithParam<std::string> {
 protected:
  void start(const std::string& mode) {
    fmt::print("AUTOGC_STOP_SEED={}\n", seed_);
    program_.emplace(
        std::vector<std::string>{"stop_anywhere_subject", mode, GetParam(), std::to_string(seed_)});
    program_->run_to_marker();
    symbols_.emplace(*program_);
    scene_at_ = symbols_->find("scene").value().address;
  }

  Scene scene() const { return program_->read_value<Scene>(scene_at_).value(); }

  std::string whereabouts() const {
    std::string text = fmt::format("at stop {}", stops_);
    if (scene_at_ != 0) text += fmt::format(", in {}", scene().name);
    for (const Thread& thread : program_->threads()) {
      const Address next = thread.find_register("rip").value_or(0);
      const SourceLocation place = symbols_->call_site(next + 1);
      text += fmt::format("\n  thread {} at {} {}:{}", thread.number, symbols_->describe(next),
                          place.file, place.line);
    }
    return text;
  }

  void inspect() {
    ++stops_;
    const std::unique_ptr<Heap> heap = open_heap(*program_, *symbols_, progress_);
    const Graph graph(*heap, progress_);
    const Reachability reachability(graph, progress_);
    const bool is_sure = heap->blind_spots().empty();
    unknown_ += !is_sure;
    phases_.insert(heap->zones().at(0).phase);

    const BlockId live = heap->find(~scene().hidden_live);
    ASSERT_TRUE(live != kNoBlock && !heap->block(live).condemned) << whereabouts();
    EXPECT_TRUE(reachability.reachable(live) || !is_sure) << whereabouts();
    check_dead_block(*heap, reachability);
    verify(*heap, reachability);
  }

  void verify(const Heap& heap, const Reachability& reachability) {
    const std::unique_ptr<Names> names =
        name_from_debug_info(*program_, *symbols_, heap, progress_);
    const VerifyReport report = verify_heap(
        {heap, *symbols_, *names, [&]() -> const Reachability& { return reachability; }, {}, 3},
        progress_);
    for (const Fault& problem : report.problems) {
      ADD_FAILURE() << problem.title() << ": " << problem.message.plain() << "\n" << whereabouts();
    }
  }

  // A stale word in a register or a stack may hold it, and would in a collection too.
  void check_dead_block(const Heap& heap, const Reachability& reachability) {
    const BlockId dead = heap.find(~scene().hidden_dead);
    if (dead == kNoBlock || heap.block(dead).size / 1000 != kDeadBytes / 1000) return;
    if (!reachability.reachable(dead)) {
      ++dead_and_unreachable_;
      return;
    }
    ++dead_but_held_;
    const Root* root = reachability.root_of(dead);
    EXPECT_TRUE(root != nullptr &&
                (root->kind == RootKind::kStack || root->kind == RootKind::kRegister))
        << whereabouts();
  }

  void check_totals() const {
    fmt::print(
        "{} stops, {} unknown; the dead block was unreachable at {} and held by a stale word at "
        "{}\n",
        stops_, unknown_, dead_and_unreachable_, dead_but_held_);
    EXPECT_LT(unknown_ * 100, stops_);
    EXPECT_GT(dead_and_unreachable_, dead_but_held_);
  }

  const unsigned seed_ = from_environment("AUTOGC_STOP_SEED", 1);
  const bool is_long_run_ = from_environment("AUTOGC_STOP_EVERYWHERE", 0) != 0;
  std::mt19937 random_{seed_};
  std::optional<TracedProgram> program_;
  std::optional<Symbols> symbols_;
  Progress progress_;
  Address scene_at_ = 0;
  std::uint64_t stops_ = 0, unknown_ = 0, dead_and_unreachable_ = 0, dead_but_held_ = 0;
  std::set<std::string> phases_;
};

TEST_P(StopAnywhere, WhileSingleStepping) {
  start("steps");
  const unsigned one_in = is_long_run_ ? 1 : 50;
  for (; scene().name != std::string("end") && !HasFailure(); program_->run_to_marker()) {
    // Loops would take nearly all of a plain random sample, so first visits are what count.
    std::unordered_set<Address> seen;
    std::uint64_t steps = 0;
    const std::string name = scene().name;
    const auto wants_stop = [&](Address instruction) {
      ++steps;
      return random_() % (seen.insert(instruction).second ? one_in : one_in * 200) == 0;
    };
    inspect();
    while (!HasFailure() && !program_->step_until(wants_stop)) inspect();
    if (HasFailure()) return;
    fmt::print("{}: {} steps over {} instructions\n", name, steps, seen.size());
  }
  check_totals();
  EXPECT_TRUE(phases_.contains("paused") && phases_.contains("finalizing"));
  EXPECT_EQ(phases_.contains("marking"), GetParam() == "barriered");
}

TEST_P(StopAnywhere, AtRandomMomentsOfABusyProgram) {
  start("busy");
  while (stops_ < (is_long_run_ ? 5000 : 250) && !HasFailure()) {
    program_->run_for(200 + random_() % 2000);
    inspect();
  }
  check_totals();
}

// It does far more than the subject does, but does not say which of its blocks are alive.
TEST_P(StopAnywhere, AtRandomMomentsOfTheModelTest) {
  std::vector<std::string> words{"model_test", "--seconds",          "100000", "--threads", "4",
                                 "--seed",     std::to_string(seed_)};
  if (GetParam() == "plain") words.emplace_back("--plain");
  program_.emplace(std::move(words));
  for (bool has_started = false; !has_started;) {
    program_->run_for(20'000);
    const auto published = auto_heap::find_published_heap(*program_, symbols_.emplace(*program_));
    has_started = published && auto_heap::has_started(*program_, *published);
  }
  for (; stops_ < (is_long_run_ ? 2000 : 100) && !HasFailure(); ++stops_) {
    program_->run_for(200 + random_() % 4000);
    const std::unique_ptr<Heap> heap = open_heap(*program_, *symbols_, progress_);
    unknown_ += !heap->blind_spots().empty();
    verify(*heap, Reachability(Graph(*heap, progress_), progress_));
  }
  fmt::print("{} stops, {} unknown\n", stops_, unknown_);
  EXPECT_LT(unknown_ * 100, stops_);
}

INSTANTIATE_TEST_SUITE_P(Zones, StopAnywhere, testing::Values("barriered", "plain"),
                         [](const auto& zone) { return zone.param; });

}  // namespace
}  // namespace inspector
