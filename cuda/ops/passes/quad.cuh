#pragma once

#include "cuda/ops/passes/kernels.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {

constexpr unsigned kWarpVoxels = 4 * kWarpLanes;
static_assert(kBlockWarps * kWarpVoxels == kTileVoxels);

/// A lane's four voxels, in more than half of kRoom channels. They are not clamped.
template <unsigned kRoom>
struct Quad {
  template <class Arguments>
  __device__ Quad(const Arguments& arguments, std::uint64_t voxel) {
    const ClampedSamples& voxels = arguments.samples;
    labels = *reinterpret_cast<const std::uint32_t*>(arguments.labels + voxel);
    const float* plane = static_cast<const float*>(voxels.samples.data) + voxel;
    unrolled<kRoom>([&](unsigned i) {
      const bool exists = i < kRoom / 2 || i < arguments.terms.channels;
      const float4 quad = exists ? __ldg(reinterpret_cast<const float4*>(plane)) : float4{};
      const float samples[4] = {quad.x, quad.y, quad.z, quad.w};
      unrolled<4>([&](unsigned v) { x[v].at[i] = samples[v]; });
      plane += voxels.plane;
    });
  }

  /// Whether voxel v takes part in fits.
  __device__ bool counts(const ClampedSamples& voxels, unsigned v) const {
    bool holds = byte_of(labels, v) != kOutside;
    // A channel of padding has the window [0, 0].
    unrolled<kRoom>([&](unsigned i) {
      holds &= (x[v].at[i] >= voxels.windows[i].low) & (x[v].at[i] <= voxels.windows[i].high);
    });
    return holds;
  }

  Point<kRoom> x[4];
  std::uint32_t labels;
};

}  // namespace voxseg::cuda
