// For the kernels in which a thread takes one voxel, with all its channels.
#pragma once

#include "cuda/warp.cuh"

namespace voxseg::cuda {

/// Clamps the samples to their windows. Returns whether that changed none.
template <class Sample, unsigned kRoom>
__device__ bool load_point(const PassArguments& arguments, std::uint64_t voxel, Point<kRoom>& x) {
  const DeviceVoxels& voxels = arguments.voxels;
  bool within = true;
  // All loads come first, so that they wait together.
  x.for_first(arguments.terms.channels, [&](unsigned i) {
    x.at[i] = __ldg(static_cast<const Sample*>(voxels.samples) + i * voxels.plane + voxel);
  });
  x.for_first(arguments.terms.channels, [&](unsigned i) {
    const float sample = x.at[i];
    x.at[i] = clamp_to(voxels.windows[i], sample);
    within &= x.at[i] == sample;
  });
  return within;
}

template <unsigned kRoom>
__device__ float cost_at(const PassArguments& arguments, std::uint64_t voxel, unsigned k,
                         const Point<kRoom>& x) {
  const DeviceVoxels& voxels = arguments.voxels;
  const float own = cost(arguments.terms, k, x);
  if (voxels.priors == nullptr) return own;
  return with_prior(own, __ldg(voxels.priors + k * voxels.plane + voxel), voxels.prior_unit);
}

/// A thread's score for each class, for passes that go through the classes several times. The first
/// few stay in shared memory, and the rest are computed again.
class ScoreCache {
 public:
  __device__ void keep(unsigned k, float score) {
    if (has(k)) scores_[k][threadIdx.x] = score;
  }
  __device__ bool has(unsigned k) const { return k < kKept; }
  __device__ float get(unsigned k) const { return scores_[k][threadIdx.x]; }

 private:
  static constexpr unsigned kKept = 32;
  float scores_[kKept][kBlockThreads];
};

}  // namespace voxseg::cuda
