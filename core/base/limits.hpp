// What this process may use, as Slurm, containers and ulimit set it.
#pragma once

#include <filesystem>

namespace voxseg {

/// Deflate gives at most 258 bytes from two bits, which bounds what a file can claim to hold.
constexpr std::size_t kBestDeflateRatio = 1032;

/// The least limits of a process's control groups and of those above them; infinite for none.
struct Quota {
  double cores;
  double bytes;
};

/// `root` is where proc/ and sys/ lie.
Quota control_group_quota(const std::filesystem::path& root = "/");

/// In bytes: the least of RAM plus swap, the quota, and ulimit.
double memory_limit();

}  // namespace voxseg
