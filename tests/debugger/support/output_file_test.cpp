// A file that a command writes appears whole or not at all, however the command ends.
#include "debugger/support/output_file.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace inspector {
namespace {

class Output : public testing::Test {
 protected:
  Output() {
    folder = testing::TempDir() + "autogc-output-XXXXXX";
    EXPECT_NE(mkdtemp(folder.data()), nullptr);
    path = folder + "/report";
    std::ofstream(path) << "old";
  }
  ~Output() override { std::filesystem::remove_all(folder); }

  void expect_only(const std::string& contents) const {
    const std::filesystem::directory_iterator files(folder);
    EXPECT_EQ(std::distance(begin(files), end(files)), 1);
    std::string found;
    std::ifstream(path) >> found;
    EXPECT_EQ(found, contents);
  }

  std::string folder;
  std::string path;
};

TEST_F(Output, ReplacesTheOldFileOnlyWhenItIsCommitted) {
  OutputFile(path).write("abandoned");
  expect_only("old");
  OutputFile file(path);
  file.write("new");
  EXPECT_EQ(file.commit(), 3U);
  expect_only("new");
}

TEST_F(Output, LeavesNothingIfTheProcessEndsMeanwhile) {
  const auto write_and_end = [&] {
    OutputFile file(path);
    file.write(std::string(1 << 20, 'x'));
    _exit(2);
  };
  EXPECT_EXIT(write_and_end(), testing::ExitedWithCode(2), "");
  expect_only("old");
}

}  // namespace
}  // namespace inspector
