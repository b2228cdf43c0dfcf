// Runs commands on a heap that the test builds by hand.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "debugger/analysis/session.h"
#include "debugger/commands/run_command.h"
#include "tests/debugger/fakes/fake_heap.h"

namespace inspector {

class CommandTest : public testing::Test {
 protected:
  // The first command opens the session, so the heap must be complete by then.
  CommandOutput run(const std::string& line) {
    std::istringstream stream(line);
    const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
    const auto open = [this] {
      if (!session) session = std::make_shared<Session>(heap, heap->names());
      return session;
    };
    return run_command({"gc", colour, progress, open}, words);
  }
  std::string text(const std::string& line) {
    const CommandOutput output = run(line);
    EXPECT_EQ(output.status, Status::kAnswered) << line << ": " << output.error;
    return output.text;
  }
  std::string error(const std::string& line) {
    const CommandOutput output = run(line);
    EXPECT_EQ(output.status, Status::kCouldNotAnswer) << line;
    EXPECT_EQ(output.text, "");
    return output.error;
  }
  std::string at(BlockId block) const { return hex(heap->block(block).address); }
  static auto lines_in(const std::string& text) {
    return std::count(text.begin(), text.end(), '\n');
  }

  std::shared_ptr<FakeHeap> heap = std::make_shared<FakeHeap>();
  std::shared_ptr<Session> session;
  bool colour = false;
  Progress* progress = nullptr;
};

}  // namespace inspector
