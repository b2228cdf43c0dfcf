// A real process, read live and from its core.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <thread>

#include "debugger/target/attached_process.h"
#include "debugger/target/core_file.h"
#include "debugger/target/local_process.h"
#include "tests/debugger/target/child_process.h"

namespace inspector {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

void run(std::vector<std::string> words) {
  ChildProcess child(std::move(words));
  while (!child.read_line().empty()) continue;
  ASSERT_EQ(child.wait(), 0);
}

class Subject : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    program_ = folder_ + "/sübject one";
    run({"cp", built_program("target_subject"), program_});
  }
  void TearDown() override { run({"rm", "-r", folder_}); }

  void start(const char* mode = "") {
    child_.emplace(std::vector<std::string>{program_, mode}, folder_);
    ASSERT_EQ(std::sscanf(child_->read_line().c_str(), "ready %lx %lx %lx %lx", &constant_,
                          &changed_, &thread_value_, &untouched_),
              4);
  }
  pid_t pid() const { return child_->pid(); }
  void wait_for_state(char state) const {
    while (read_status_field(pid(), "State").at(0) != state) usleep(1000);
  }

  std::string make_core() {
    start();
    const std::string core = folder_ + "/core";
    run({"gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "--readnever", "-p",
         std::to_string(pid()), "-ex", "gcore " + core});
    return core;
  }

  std::string constant_in(const Target& target) const {
    const auto text = target.read_value<std::array<char, 16>>(constant_);
    return text ? std::string(text->data(), text->size()) : "unreadable";
  }

  static Module program_of(const Target& target) {
    std::vector<Module> found;
    for (const Module& module : target.modules()) {
      if (module.is_program) found.push_back(module);
    }
    EXPECT_EQ(found.size(), 1U);
    return found.at(0);
  }

  void expect_known_contents(const Target& target) const {
    EXPECT_THAT(target.warnings(), IsEmpty());
    EXPECT_EQ(constant_in(target), "in the file only");
    EXPECT_EQ(target.read_value<std::uint64_t>(changed_), 0xc0ffeeU);
    EXPECT_EQ(target.read_value<std::uint64_t>(thread_value_), 0x715U);
    EXPECT_EQ(target.read_value<std::uint64_t>(untouched_), 0U);
    EXPECT_FALSE(target.read_value<char>(8));
    EXPECT_EQ(target.read_value<std::uint32_t>(program_of(target).base), 0x464c457fU);
    ASSERT_EQ(target.threads().size(), 2U);
    const Thread& holder = target.threads()[1];
    EXPECT_EQ(holder.number, 2U);
    EXPECT_EQ(holder.find_register("r13"), 0x1234U);
    EXPECT_LT(holder.find_register("fs_base").value_or(0) - thread_value_, 4096U);
    std::vector<std::uint64_t> vector;
    for (const Register& candidate : holder.registers) {
      if (candidate.name.ends_with("mm9")) vector = candidate.words;
    }
    vector.resize(4);
    const bool wide = __builtin_cpu_supports("avx");
    EXPECT_THAT(vector, ElementsAre(0xa0, 0xa1, wide ? 0xa2 : 0, wide ? 0xa3 : 0));
  }

  std::string folder_ = testing::TempDir() + "autogc-target-XXXXXX";
  std::string program_;
  std::optional<ChildProcess> child_;
  Address constant_ = 0, changed_ = 0, thread_value_ = 0, untouched_ = 0;
};

using LiveProcess = Subject;
using RealCore = Subject;

TEST_F(LiveProcess, IsReadAndThenRunsOn) {
  start();
  auto target = attach_to_process(pid());
  expect_known_contents(*target);
  EXPECT_EQ(program_of(*target).path, program_);
  EXPECT_EQ(target->threads()[1].name, "odd ) name");
  EXPECT_EQ(target->threads()[1].priority, 19);
  std::byte two_pages[8192];
  EXPECT_EQ(target->read(untouched_ + 8, two_pages), 4088U);
  target->write(changed_, std::as_bytes(std::span("written")));
  EXPECT_EQ(target->read_value<char>(changed_), 'w');
  std::thread([&] { target.reset(); }).join();
  EXPECT_EQ(read_status_field(pid(), "TracerPid"), "0");
  EXPECT_EQ(child_->ask(), "0\n");
}

TEST_F(LiveProcess, LosesNoSignal) {
  start();
  constexpr int kRounds = 100;
  for (int round = 0; round < kRounds; ++round) {
    std::thread sender([&] {
      for (int i = 0; i < 20; ++i) EXPECT_EQ(sigqueue(pid(), SIGRTMIN, {}), 0);
    });
    attach_to_process(pid());
    sender.join();
  }
  child_->ask();  // Its return from read() takes the signals that are still pending.
  EXPECT_EQ(child_->ask(), std::to_string(kRounds * 20) + "\n");
}

TEST_F(LiveProcess, ThatWasStoppedStaysStopped) {
  start();
  kill(pid(), SIGSTOP);
  wait_for_state('T');
  expect_known_contents(*attach_to_process(pid()));
  wait_for_state('T');
  kill(pid(), SIGCONT);
  EXPECT_EQ(child_->ask(), "0\n");
}

TEST_F(LiveProcess, HasEveryThreadStoppedWhileThreadsComeAndGo) {
  start("churn");
  for (int round = 0; round < 30; ++round) {
    const auto target = attach_to_process(pid());
    for (const Thread& thread : target->threads()) {
      EXPECT_TRUE(thread.find_register("rsp")) << thread.os_id;
    }
  }
  EXPECT_EQ(child_->ask(), "0\n");
}

TEST_F(LiveProcess, WhoseMainThreadHasEndedIsRead) {
  start("orphan");
  wait_for_state('Z');
  const auto target = attach_to_process(pid());
  EXPECT_EQ(target->threads().size(), 2U);
  EXPECT_EQ(constant_in(*target), "in the file only");
  EXPECT_EQ(program_of(*target).path, program_);
}

TEST_F(LiveProcess, WhoseProgramWasReplacedKeepsItsOwnFile) {
  start();
  run({"cp", "--remove-destination", "/bin/true", program_});
  const LocalProcess target(pid());
  EXPECT_THAT(target.warnings(), IsEmpty());
  run({"cmp", program_of(target).path, built_program("target_subject")});
}

TEST_F(LiveProcess, RefusalsNameTheirCause) {
  start();
  const pid_t id = pid();
  const auto attach = [&] { attach_to_process(id); };
  {
    const auto first = attach_to_process(id);
    EXPECT_THAT(attach, ThrowsMessage<Error>(HasSubstr("process " + std::to_string(getpid()) +
                                                       " (target_tests) is already tracing it")));
  }
  EXPECT_EQ(child_->ask(), "0\n");
  child_.reset();
  EXPECT_THAT(attach, ThrowsMessage<Error>(HasSubstr("there is no process")));
}

TEST_F(LiveProcess, AUserWithoutTheRightIsToldWhatToDo) {
  start("private");
  const auto attach_without_privileges = [this] {
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0 && setuid(kNobody) != 0) _exit(1);
    try {
      attach_to_process(pid());
    } catch (const Error& error) {
      std::fputs(error.what(), stderr);
    }
    _exit(0);
  };
  EXPECT_EXIT(attach_without_privileges(), testing::ExitedWithCode(0), "cannot attach.* with sudo");
  EXPECT_EQ(child_->ask(), "0\n");
}

TEST_F(RealCore, IsReadPlainAndCompressed) {
  const std::string core = make_core();
  const auto target = open_core_file({core});
  expect_known_contents(*target);
  EXPECT_EQ(target->threads()[0].os_id, static_cast<std::uint64_t>(pid()));
  EXPECT_EQ(target->modules().size(), LocalProcess(pid()).modules().size());
  EXPECT_NE(target->view({changed_, changed_ + 8}), nullptr);
  run({"zstd", "-q1", core});
  expect_known_contents(*open_core_file({core + ".zst"}));
}

TEST_F(RealCore, TakesNoBytesFromAnotherBuild) {
  const std::string core = make_core();
  const std::string moved = folder_ + "/moved";
  run({"mv", program_, moved});
  EXPECT_THAT(open_core_file({core})->warnings(), ElementsAre(HasSubstr(program_ + " is missing")));
  expect_known_contents(*open_core_file({core, moved}));

  run({"cp", "/bin/ls", program_});
  const auto target = open_core_file({core});
  EXPECT_THAT(target->warnings(), Contains(HasSubstr(program_ + " is not the build")));
  EXPECT_FALSE(program_of(*target).file_matches);
  EXPECT_EQ(constant_in(*target), "unreadable");
  EXPECT_EQ(target->read_value<std::uint64_t>(changed_), 0xc0ffeeU);
}

}  // namespace
}  // namespace inspector
