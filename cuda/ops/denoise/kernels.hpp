#pragma once

#include "core/ops/denoise/arithmetic.hpp"
#include "cuda/ops/sites.hpp"

namespace voxseg::cuda {

/// A warp's lanes lie along x, and share their sums with the next. The first and the last only
/// lend.
constexpr int kDenoisedLanes = kWarpLanes - 2;

/// A site of the lattice stands for a brick of voxels.
struct DenoiseArguments {
  Sites bricks;
  /// The slab's own voxels.
  Lattice own;
  Denoise op;
};

/// A block takes a brick of this many rows and slices.
constexpr int kBrickRows = 8;
/// More would not fit in the 64 KB of shared memory that every GPU has.
constexpr std::uint32_t kMostBrickChannels = 3;
Kernel<DenoiseArguments> brick_kernel(std::uint32_t channels);

/// For any number of channels: a warp takes a brick of one row.
Kernel<DenoiseArguments> denoise_row_kernel();

}  // namespace voxseg::cuda
