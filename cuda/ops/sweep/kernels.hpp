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

/// Metropolis and MMD up to kMostFastChannels. For one channel it reads `classes`, else `terms`.
/// `is_all_inside` says that no voxel of a padded row is outside.
Kernel<SweepArguments> proposing_kernel(bool is_float, const TermTable& terms, std::size_t pitch,
                                        bool is_all_inside);

/// Gibbs, ICM and mean field, for one channel. It reads `classes`. Only ICM takes priors.
constexpr unsigned kMostWeighedClasses = 5;
Kernel<SweepArguments> weighing_kernel(Optimizer optimizer, unsigned classes, bool has_priors);

/// Sites of one parity class. Only the optimisers that weigh every label need the scores.
struct ParityArguments : ScoredBatch {
  SweepRule rule;
  Label* labels;
  Belief* beliefs;
  Counter* counters;
};

/// For any optimiser, channels, classes and rows, and for priors.
Kernel<ParityArguments> general_sweep_kernel(Optimizer optimizer, const TermTable& terms);

}  // namespace voxseg::cuda
