#pragma once

#include <algorithm>
#include <cstddef>

#include "core/base/grid.hpp"

namespace voxseg {

/// What a job's need of memory and time depends on. Headers tell most of it.
struct JobShape {
  Grid grid;
  std::size_t channels = 1;
  /// Of one voxel as it was read, in all channels.
  std::size_t sample_bytes = 2;
  std::size_t classes = 3;
  bool has_priors = false;
  bool has_ignored = false;

  [[nodiscard]] std::size_t float_bytes() const { return sizeof(float) * channels; }
};

/// The most that a stage holds on its device, in bytes for each voxel. A recipe adds up its
/// stages'.
struct MemoryNeed {
  /// It stays until the job ends.
  std::size_t lasting = 0;
  /// It is freed when the stage ends, so that stages share it.
  std::size_t passing = 0;
  /// It stays too, but only some scans need it, so no job is refused for want of it.
  std::size_t occasional = 0;

  [[nodiscard]] std::size_t voxel_bytes() const { return lasting + passing + occasional; }
};

inline MemoryNeed operator+(const MemoryNeed& a, const MemoryNeed& b) {
  return {a.lasting + b.lasting, std::max(a.passing, b.passing), a.occasional + b.occasional};
}

}  // namespace voxseg
