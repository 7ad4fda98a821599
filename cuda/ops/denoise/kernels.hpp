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

/// For one channel: a block takes a brick of this many rows and slices.
constexpr int kBrickRows = 8;
Kernel<DenoiseArguments> brick_kernel();

/// For any: a warp takes a brick of one row.
Kernel<DenoiseArguments> denoise_row_kernel();

}  // namespace voxseg::cuda
