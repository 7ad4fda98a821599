#include "core/base/limits.hpp"

#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace voxseg {
namespace {

/// "max", -1 and a missing file all mean that there is no limit.
double limit_in(std::istream&& text) {
  double limit = 0;
  return text >> limit && limit > 0 ? limit : INFINITY;
}

/// Either version of control groups has only its own files.
Quota quota_in(const std::filesystem::path& group) {
  double time = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return {time > 0 && period > 0 ? time / period : INFINITY,
          std::min(limit_in(std::ifstream(group / "memory.max")),
                   limit_in(std::ifstream(group / "memory.limit_in_bytes")))};
}

}  // namespace

Quota control_group_quota(const std::filesystem::path& root) {
  Quota least{INFINITY, INFINITY};
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is such as "4:cpu,cpuacct:/slurm/job_7", and names no controller in version 2.
  for (std::string number, controllers, name; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, name);) {
    const std::string list = "," + controllers + ",";
    if (!controllers.empty() && list.find(",cpu,") == std::string::npos &&
        list.find(",memory,") == std::string::npos)
      continue;
    for (auto group = std::filesystem::path(name).relative_path();; group = group.parent_path()) {
      const Quota own = quota_in(root / "sys/fs/cgroup" / controllers / group);
      least = {std::min(least.cores, own.cores), std::min(least.bytes, own.bytes)};
      if (group.empty()) break;
    }
  }
  return least;
}

double memory_limit() {
  double limit = control_group_quota().bytes;
  if (struct sysinfo machine{}; sysinfo(&machine) == 0) {
    limit = std::min(limit,
                     static_cast<double>(machine.totalram + machine.totalswap) * machine.mem_unit);
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit own{}; getrlimit(resource, &own) == 0)
      limit = std::min(limit, static_cast<double>(own.rlim_cur));
  }
  return limit;
}

}  // namespace voxseg
