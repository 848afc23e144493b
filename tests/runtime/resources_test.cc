#include "runtime/resources.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace veery {
namespace {

namespace fs = std::filesystem;

class ControlGroups : public ::testing::Test {
 protected:
  ~ControlGroups() override { fs::remove_all(folder_); }

  void write(const fs::path& name, const char* text) const {
    fs::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name) << text;
  }
  Quotas quotas() const { return read_quotas(folder_ / "list", folder_); }

 private:
  fs::path folder_ = ::testing::TempDir() + "veery_groups_" + std::to_string(getpid());
};

TEST_F(ControlGroups, OfVersion2GiveTheTightestQuotaOnTheWayUp) {
  write("list", "0::/outer/inner\n");
  write("outer/inner/cpu.max", "max 100000\n");
  write("outer/inner/memory.max", "5000\n");
  write("outer/cpu.max", "250000 100000\n");
  write("outer/memory.max", "max\n");
  write("cpu.max", "800000 100000\n");
  EXPECT_EQ(quotas().cores, 3);
  EXPECT_EQ(quotas().memory_bytes, 5000);
}

TEST_F(ControlGroups, OfVersion1AreFoundAtTheRootInAContainer) {
  write("list", "5:cpuset:/other\n4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/\n");
  write("cpu/cpu.cfs_quota_us", "50000\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  write("memory/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(quotas().cores, 1);
  EXPECT_EQ(quotas().memory_bytes, 7000);
  write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(quotas().cores, INT64_MAX);
}

TEST_F(ControlGroups, ThatAreAbsentLimitNothing) {
  EXPECT_EQ(quotas().cores, INT64_MAX);
  EXPECT_EQ(quotas().memory_bytes, INT64_MAX);
}

}  // namespace
}  // namespace veery
