// The room for a copy of a process, going by made-up files of the kernel's.
#include "debugger/target/available_memory.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace inspector {
namespace {

class AvailableMemory : public testing::Test {
 protected:
  AvailableMemory() { write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n"); }
  ~AvailableMemory() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  const std::filesystem::path root = fmt::format("{}kernel-{}", testing::TempDir(), getpid());
};

TEST_F(AvailableMemory, IsTheSystemsWhereNoGroupHasALimit) {
  write("proc/self/cgroup", "0::/service\n");
  write("sys/fs/cgroup/service/memory.max", "max\n");
  EXPECT_EQ(available_memory_bytes(root), 8000U << 10);
}

TEST_F(AvailableMemory, IsTheLeastRoomInAnyGroupAroundTheProcess) {
  write("proc/self/cgroup", "0::/slice/service\n");
  write("sys/fs/cgroup/slice/service/memory.max", "5000\n");
  write("sys/fs/cgroup/slice/service/memory.stat", "anon 1000\nfile 3000\n");
  EXPECT_EQ(available_memory_bytes(root), 4000U);
  write("sys/fs/cgroup/slice/memory.max", "9000\n");
  write("sys/fs/cgroup/slice/memory.stat", "anon 8500\n");
  EXPECT_EQ(available_memory_bytes(root), 500U);
}

TEST_F(AvailableMemory, GoesByTheFirstVersionOfGroupsToo) {
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/service\n");
  write("sys/fs/cgroup/memory/service/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory/service/memory.stat", "rss 1\ntotal_rss 6000\n");
  EXPECT_EQ(available_memory_bytes(root), 0U);
}

}  // namespace
}  // namespace inspector
