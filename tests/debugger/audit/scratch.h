// A folder for one test's files, and commands run on a heap built by hand.
#pragma once

#include <dirent.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "debugger/analysis/session.h"
#include "debugger/commands/run_command.h"
#include "debugger/support/file.h"
#include "tests/debugger/fakes/fake_heap.h"

namespace inspector {

class InScratchFolder : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    ASSERT_EQ(chdir(folder_.c_str()), 0);
  }
  void TearDown() override {
    for (const std::string& name : files()) unlink(name.c_str());
    ASSERT_EQ(chdir("/"), 0);
    rmdir(folder_.c_str());
  }

  static std::vector<std::string> files() {
    std::vector<std::string> names;
    DIR* folder = opendir(".");
    while (const dirent* entry = readdir(folder)) {
      if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    }
    closedir(folder);
    return names;
  }
  static void write_file(const std::string& path, const std::string& bytes) {
    std::FILE* file = std::fopen(path.c_str(), "wb");
    std::fwrite(bytes.data(), 1, bytes.size(), file);
    std::fclose(file);
  }
  static std::string read_file(const std::string& path) { return read_text_file(path).value(); }

  static CommandOutput run_on(const std::shared_ptr<Heap>& on, const std::shared_ptr<Names>& names,
                              const std::vector<std::string>& words) {
    return run_command(
        {.prefix = "gc", .session = [&] { return std::make_shared<Session>(on, names); }}, words);
  }
  CommandOutput run(const std::vector<std::string>& words) const {
    return run_on(heap, heap->names(), words);
  }

  std::shared_ptr<FakeHeap> heap = std::make_shared<FakeHeap>();

 private:
  std::string folder_ = testing::TempDir() + "audit-test-XXXXXX";
};

}  // namespace inspector
