// core/math/site_update.hpp has the decision for one voxel.
#pragma once

#include "core/math/neighbourhood.hpp"
#include "core/ops/passes/arithmetic.hpp"

namespace voxseg {

/// A sweep's counters.
constexpr unsigned kChangedCounter = 0;
constexpr unsigned kCutCounter = 1;
constexpr unsigned kSweepCounters = 2;

/// Makes each voxel certain of its label.
struct Believe {
  static constexpr const char* kName = "starting the beliefs";

  Label label;
  /// In that label.
  Belief* beliefs;

  [[nodiscard]] static Cost cost() { return {80, 80}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    beliefs[index] = patch.labels[index] == label ? kCertain : 0;
  }
};

/// Counts each unequal pair once, from the voxel that comes first in memory.
struct WeighCut {
  static constexpr const char* kName = "weighing the unequal pairs";

  NeighbourWeights weights;

  [[nodiscard]] static Cost cost() { return {400, 80}; }

  VOXSEG_HOST_DEVICE std::uint32_t operator()(const Patch& patch, Site site) const {
    const Label own = patch.labels[patch.index(site)];
    if (own == kOutside) return 0;
    std::uint32_t sum = 0;
    VOXSEG_UNROLL
    for (int i = kCubeCentre + 1; i < kCubeVoxels; ++i) {
      const Label other = patch.label(site + cube_offset(i));
      sum += other != own && other != kOutside ? weight_towards(weights, cube_offset(i)) : 0;
    }
    return sum;
  }
};

void on_cpu(const WeighCut& op, const Slab& slab);

}  // namespace voxseg
