#include "core/base/limits.hpp"

#include <unistd.h>

#include <cmath>
#include <fstream>
#include <map>

#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

Quota quota_with(const std::map<std::string, std::string>& files) {
  const auto root =
      std::filesystem::temp_directory_path() / ("voxseg-groups-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const Quota quota = control_group_quota(root);
  remove_all(root);
  return quota;
}

}  // namespace

TEST_CASE("the least quota of a control group and those above it counts") {
  const Quota second = quota_with({{"proc/self/cgroup", "0::/slurm/job"},
                                   {"sys/fs/cgroup/slurm/cpu.max", "250000 100000"},
                                   {"sys/fs/cgroup/slurm/memory.max", "max"},
                                   {"sys/fs/cgroup/slurm/job/cpu.max", "max 100000"},
                                   {"sys/fs/cgroup/slurm/job/memory.max", "4096"}});
  CHECK(second.cores == 2.5);
  CHECK(second.bytes == 4096);

  // A container sees its own group as the root, whatever it is called.
  const Quota first =
      quota_with({{"proc/self/cgroup", "5:cpuset:/a\n4:cpu,cpuacct:/docker/1\n3:memory:/b"},
                  {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                  {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"},
                  {"sys/fs/cgroup/memory/b/memory.limit_in_bytes", "8192"}});
  CHECK(first.cores == 0.5);
  CHECK(first.bytes == 8192);

  const Quota none = quota_with({{"proc/self/cgroup", "4:cpu:/"},
                                 {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                                 {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}});
  CHECK(std::isinf(none.cores));
  CHECK(std::isinf(none.bytes));
}

}  // namespace voxseg::test
