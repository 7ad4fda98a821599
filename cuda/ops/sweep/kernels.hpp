#pragma once

#include "core/ops/sweep/arithmetic.hpp"
#include "core/ops/sweep/strips.hpp"
#include "cuda/ops/passes/kernels.hpp"
#include "cuda/ops/passes/scores.hpp"
#include "cuda/ops/sweep/quick_rule.hpp"

namespace voxseg::cuda {

/// Consecutive strips, in the coordinates of the slab that the GPU holds.
struct SweepArguments : PassArguments {
  Belief* beliefs;
  std::uint32_t pitch;
  std::uint32_t height;
  std::uint32_t depth;
  /// Where the slab lies in the volume.
  std::uint32_t slab_y;
  std::uint32_t slab_z;
  Strips strips;
  std::uint32_t first_strip;
  std::uint32_t end_strip;
  /// 0 between launches.
  std::uint32_t* tickets;
  /// A row is shared by 2^this lanes of a warp.
  std::uint32_t log2_row_lanes;
  SweepRule rule;
  QuickRule quick;
  /// Of the rule's seed. As parameters they take no instructions.
  RoundKey keys[kPhiloxRounds];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.
};

/// A warp takes a row in segments of this many voxels.
constexpr unsigned kSegmentVoxels = kWarpLanes * kCellVoxels;

/// So many classes fit a ballot (cuda/ops/sweep/neighbours.cuh). More have no quick way.
constexpr unsigned kMostNibbleClasses = 6;

inline const char* name_of_sweep(const Costs& costs) {
  return costs.priors != nullptr ? "a sweep with priors" : "a sweep";
}

/// Metropolis and MMD up to kMostFastChannels. For one channel it reads `classes`, else `terms`.
/// `is_all_inside` says that no voxel of a padded row is outside. Priors need samples of floats.
Kernel<SweepArguments> proposing_kernel(const Costs& costs, std::size_t pitch, bool is_all_inside);

/// Gibbs, ICM and mean field, for one channel. It reads `classes`.
constexpr unsigned kMostWeighedClasses = 5;
Kernel<SweepArguments> weighing_kernel(Optimizer optimizer, const Costs& costs);

/// Sites of one parity class. Only the optimisers that weigh every label need the scores.
struct ParityArguments : ScoredBatch {
  SweepRule rule;
  Label* labels;
  Belief* beliefs;
  Counter* counters;
};

/// For any optimiser, channels, classes and rows.
Kernel<ParityArguments> general_sweep_kernel(Optimizer optimizer, const TermTable& terms);

}  // namespace voxseg::cuda
