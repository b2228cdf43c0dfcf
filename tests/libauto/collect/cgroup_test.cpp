// Reading a control group's limits, from made-up files.
#include "libauto/os/cgroup.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace libauto {
namespace {

class CgroupFiles : public testing::Test {
 protected:
  ~CgroupFiles() override { std::filesystem::remove_all(mount); }

  void write(const std::string& file, const std::string& text) {
    std::filesystem::create_directories((mount / file).parent_path());
    std::ofstream(mount / file) << text;
  }
  Cgroup find(const std::string& membership) {
    Cgroup cgroup;
    cgroup.find_limits(mount.c_str(), membership.c_str());
    return cgroup;
  }

  const std::filesystem::path mount = testing::TempDir() + "mount-" + std::to_string(getpid());
};

TEST_F(CgroupFiles, TheTightestLimitOfAnyAncestorCountsAndMayChange) {
  write("pod/memory.max", "5000\n");
  write("pod/memory.stat", "anon_thp 1\nanon 1234\nfile 99\n");
  write("pod/cpu.max", "800000 100000\n");
  write("pod/app/memory.max", "9000\n");
  write("pod/app/memory.high", "max\n");
  write("pod/app/cpu.max", "250000 100000\n");
  write("other/memory.max", "10\n");
  const Cgroup cgroup = find("0::/pod/app\n");
  EXPECT_EQ(cgroup.memory_limit_bytes(), 5000U);
  EXPECT_EQ(cgroup.anonymous_bytes(), 1234U);
  EXPECT_EQ(cgroup.processors(), 3U);
  write("pod/memory.high", "4000\n");
  EXPECT_EQ(cgroup.memory_limit_bytes(), 4000U);
}

TEST_F(CgroupFiles, InAVersion1ContainerTheLimitsAreAtTheMount) {
  write("memory/memory.limit_in_bytes", "7000\n");
  write("memory/memory.stat", "rss 1\ntotal_rss 600\ntotal_rss_huge 0\n");
  write("cpu/cpu.cfs_quota_us", "50000\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  const Cgroup cgroup = find("5:cpuset:/\n4:memory:/docker/1f\n3:cpuacct,cpu:/docker/1f\n");
  EXPECT_EQ(cgroup.memory_limit_bytes(), 7000U);
  EXPECT_EQ(cgroup.anonymous_bytes(), 600U);
  EXPECT_EQ(cgroup.processors(), 1U);
}

TEST_F(CgroupFiles, UnlimitedMissingAndMalformedFilesGiveNoLimit) {
  write("memory.max", "max\n");
  write("cpu.max", "max 100000\n");
  write("a/memory.max", "99999999999999999999999\n");
  write("a/cpu.max", "100 0\n");
  write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("cpu/cpu.cfs_quota_us", "-1\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  for (const std::string& membership :
       {std::string("0::/a\n2:memory:/\n1:cpu:/\n"), std::string(), std::string(":\nx\n0::a"),
        "0::/" + std::string(900, 'x')}) {
    const Cgroup cgroup = find(membership);
    EXPECT_FALSE(cgroup.limits_memory()) << membership;
    EXPECT_EQ(cgroup.processors(), 0U) << membership;
  }
}

}  // namespace
}  // namespace libauto
