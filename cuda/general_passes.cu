// k-means, EM, class sums and labelling for what no faster kernel takes: more than 16 channels, a
// table too large for shared memory, or priors with few channels.
//
// A thread takes a voxel, and holds its channels in registers (up to 16) or local memory. It reads
// 4 bytes a channel, a label, and with priors a byte a class; the classes come through the cache,
// the same for a whole warp. A warp adds up a class's sums only if one of its voxels has a share in
// the class.
#include "cuda/point.cuh"

namespace voxseg::cuda {
namespace {

/// Up to so many counters are kept in shared memory, and added to the global ones at the end.
constexpr unsigned kMostSharedCounters = 2048;

__host__ __device__ unsigned shared_counters_for(const TermTable& terms) {
  const unsigned count = kFirstSumCounter + terms.classes * terms.stride();
  return count <= kMostSharedCounters ? count : 0;
}

/// Every lane must call it. Lane i keeps sum i of each 32, so that their atomics are one access.
template <unsigned kRoom>
__device__ void add_class(const TermTable& terms, unsigned k, const Point<kRoom>& x, float share,
                          Counter* counters) {
  if (!__any_sync(kAllLanes, share >= kLeastShare)) return;
  const unsigned lane = threadIdx.x % kWarpLanes;
  Counter* target = counters + kFirstSumCounter + k * terms.stride() + lane;
  unsigned index = 0;
  std::uint32_t kept = 0;
  const auto flush = [&] {
    if (kept != 0) atomicAdd(target, widen(kept));
    target += kWarpLanes;
    kept = index = 0;
  };
  for_moments(terms, k, x, share, [&](std::uint32_t term) {
    const std::uint32_t sum = warp_sum(term);
    if (lane == index) kept = sum;
    if (++index == kWarpLanes) flush();
  });
  flush();
}

/// One kernel serves all four passes, so that the long unrolled loops are compiled once.
template <unsigned kRoom>
__device__ void run_pass(const TileArguments& arguments, std::uint64_t voxel, ScoreCache& cache,
                         Counter* counters, Counter& total_cost) {
  const TermTable& terms = arguments.terms;
  const TilePass pass = arguments.pass;
  Cheapest owner{0, arguments.voxels.labels[voxel]};
  const bool inside = owner.label != kOutside;
  if (!__any_sync(kAllLanes, inside)) return;
  Point<kRoom> x;
  const bool counted = load_point<float>(arguments, voxel, x) && inside;

  if (pass != TilePass::label_moments) {
    owner = {};
    for (unsigned k = 0; k < terms.classes; ++k) {
      const float score = pass == TilePass::nearest_moments ? distance(terms, k, x)
                                                            : cost_at(arguments, voxel, k, x);
      owner.offer(k, score);
      cache.keep(k, score);
    }
  }
  if (pass == TilePass::assign) {
    if (inside) arguments.voxels.labels[voxel] = static_cast<Label>(owner.label);
    return;
  }
  // The first round adds up a mixture's densities, and the second shares the voxel out.
  const bool is_mixture = pass == TilePass::mixture_moments;
  float total = 0;
#pragma unroll 1
  for (unsigned round = is_mixture ? 0 : 1; round < 2; ++round) {
    const float to_share = share_per_density(total);
    for (unsigned k = 0; k < terms.classes; ++k) {
      float share = owner.label == k + 1 ? kWholeShare : 0;
      if (is_mixture) {
        const float density = relative_density(
            cache.has(k) ? cache.get(k) : cost_at(arguments, voxel, k, x), owner.score);
        if (round == 0) total += density;
        share = density * to_share;
      }
      if (round == 1) add_class(terms, k, x, counted ? share : 0, counters);
    }
  }
  if (is_mixture && counted) total_cost += widen(mixture_cost(owner.score, total));
}

template <unsigned kRoom>
__global__ void __launch_bounds__(kBlockThreads)
    pass_over_channels(const __grid_constant__ TileArguments arguments) {
  __shared__ ScoreCache cache;
  extern __shared__ Counter block_counters[];
  const unsigned shared = shared_counters_for(arguments.terms);
  for (unsigned i = threadIdx.x; i < shared; i += kBlockThreads) block_counters[i] = 0;
  __syncthreads();
  await_previous_kernel();
  Counter* counters = shared > 0 ? block_counters : arguments.counters;
  Counter total_cost = 0;
  for (std::uint64_t voxel =
           arguments.first_tile * kTileVoxels + blockIdx.x * kBlockThreads + threadIdx.x;
       voxel < arguments.end_tile * kTileVoxels; voxel += gridDim.x * kBlockThreads) {
    run_pass<kRoom>(arguments, voxel, cache, counters, total_cost);
  }
  add_for_warp(counters[kTotalCounter], total_cost);
  __syncthreads();
  for (unsigned i = threadIdx.x; i < shared; i += kBlockThreads) {
    if (block_counters[i] != 0) atomicAdd(&arguments.counters[i], block_counters[i]);
  }
}

}  // namespace

Kernel<TileArguments> general_kernel(const TermTable& terms) {
  const auto entry = terms.channels <= 4    ? pass_over_channels<4>
                     : terms.channels <= 16 ? pass_over_channels<16>
                                            : pass_over_channels<kMaxChannels>;
  return {"a pass over the channels", reinterpret_cast<const void*>(entry),
          sizeof(Counter) * shared_counters_for(terms)};
}

}  // namespace voxseg::cuda
