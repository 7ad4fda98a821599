// The GPU form of the operations on mixed voxels (core/math/mixed_voxels.hpp).
//
// With many channels and classes, one voxel would keep a thread for longer than a launch may take.
// A block then takes it, and finds its deviations from all classes once, in shared memory.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "core/math/mixed_voxels.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg::cuda {

/// The steps (core/device/cost.hpp) that one thread may take in a row.
constexpr double kMostThreadSteps = 30000;

/// Every thread of the block must make the same calls, but for `mix`.
class BlockMixer {
 public:
  static constexpr std::uint32_t kSize = kBlockThreads;

  __device__ explicit BlockMixer(const MixedVoxels& voxels) : voxels_(voxels) {}

  __device__ static std::uint32_t rank() { return threadIdx.x; }

  __device__ void load(std::uint64_t index) {
    if (is_loaded_) return;
    is_loaded_ = true;
    const TermTable& terms = voxels_.terms;
    Point<kMaxChannels> x;
    voxels_.samples.load(index, x);
    __syncthreads();
    for (unsigned at = threadIdx.x; at < terms.classes * terms.channels; at += kSize) {
      const unsigned label = at / terms.channels + 1;
      const unsigned channel = at % terms.channels;
      deviation(label, channel) = mixing_deviation(terms, label, x, channel);
    }
    __syncthreads();
  }

  __device__ Mix mix(std::uint32_t from, std::uint32_t to) const {
    Mix mix;
    for (unsigned i = 0; i < voxels_.terms.channels; ++i)
      mix.add(deviation(from, i), deviation(to, i));
    return mix;
  }

  __device__ static Partner best(Partner own) {
    using Reduce = cub::BlockReduce<Partner, kSize>;
    __shared__ Reduce::TempStorage storage;
    __shared__ Partner winner;
    const Partner found = Reduce(storage).Reduce(
        own, [](const Partner& a, const Partner& b) { return b.beats(a) ? b : a; });
    if (threadIdx.x == 0) winner = found;
    __syncthreads();
    own = winner;
    __syncthreads();
    return own;
  }

 private:
  __device__ float& deviation(std::uint32_t label, unsigned channel) const {
    extern __shared__ float shared_deviations[];
    return shared_deviations[channel * voxels_.terms.classes + label - 1];
  }

  const MixedVoxels& voxels_;
  bool is_loaded_ = false;
};

template <class Op>
__global__ void __launch_bounds__(kBlockThreads)
    mix_by_blocks(const VOXSEG_GRID_CONSTANT With<SitesArguments, Op> arguments) {
  const Sites& sites = arguments.sites;
  for_own<kBlockThreads>(sites.count, [&](std::uint32_t index) {
    arguments.op.template operator()<BlockMixer>(sites.patch, sites[index]);
  });
}

template <class Op>
void run_mixing(const Op& op, const Slab& slab) {
  if (op.cost().occupied <= kMostThreadSteps) return run_each(op, slab);
  const TermTable& terms = op.terms;
  // Each lane reads another row of a class's matrix.
  const double deviations = 40.0 * terms.classes * terms.stride();
  const double each_thread = 2000 + 100.0 * terms.classes + 400.0 * terms.channels;
  With<SitesArguments, Op> arguments{{}, op};
  run_over_sites(slab,
                 Kernel<decltype(arguments)>(Op::kName, mix_by_blocks<Op>,
                                             sizeof(float) * terms.classes * terms.channels),
                 {deviations + kBlockThreads * each_thread, kBlockThreads * 200.0}, kBlockThreads,
                 arguments, sizeof(arguments));
}

}  // namespace voxseg::cuda
