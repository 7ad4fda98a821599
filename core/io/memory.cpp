#include "core/io/memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "core/io/byte_source.hpp"

namespace voxseg::io {
namespace {

/// The least limit of this process's control group and of those above it, as Slurm and containers
/// set them.
double control_group_limit() {
  double least = INFINITY;
  const auto apply = [&](const Path& file) {
    if (double limit = 0; std::ifstream(file) >> limit) least = std::min(least, limit);
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::/");
    if (!unified && line.find(":memory:/") == std::string::npos) continue;
    for (Path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      apply(unified ? "/sys/fs/cgroup" / group / "memory.max"
                    : "/sys/fs/cgroup/memory" / group / "memory.limit_in_bytes");
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace

double memory_limit() {
  double limit = control_group_limit();
  if (struct sysinfo machine{}; sysinfo(&machine) == 0) {
    limit = std::min(limit,
                     static_cast<double>(machine.totalram + machine.totalswap) * machine.mem_unit);
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit own{}; getrlimit(resource, &own) == 0) {
      limit = std::min(limit, static_cast<double>(own.rlim_cur));
    }
  }
  return limit;
}

void require_memory(const Extent& extent, double stored_bytes, std::size_t sample_bytes) {
  const double needed = stored_bytes + static_cast<double>(extent.voxels() * (sample_bytes + 1));
  // Less than this is never worth a look at the limits.
  if (needed < 0x1p26) return;
  if (const double limit = memory_limit(); needed > limit) {
    throw input_error(fmt::format("its {} voxels need {} of memory, and this process may have {}",
                                  to_string(extent), format_bytes(needed), format_bytes(limit)),
                      "Crop or downsample the volume, or run with more memory");
  }
}

std::string format_bytes(double bytes) {
  if (bytes < 0x1p20) return fmt::format("{:.0f} bytes", bytes);
  return bytes < 0x1p30 ? fmt::format("{:.1f} MiB", bytes / 0x1p20)
                        : fmt::format("{:.1f} GiB", bytes / 0x1p30);
}

}  // namespace voxseg::io
