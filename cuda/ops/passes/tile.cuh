// The layout of the passes over a few channels in which a voxel does not look at its neighbours.
//
// A warp takes a tile of 512 voxels and strides through the launch's tiles. A lane holds four quads
// of the tile, 128 voxels apart, so that every load of the warp is contiguous.
#pragma once

#include "cuda/ops/passes/kernels.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {

constexpr unsigned kLaneVoxels = kTileVoxels / kWarpLanes;
constexpr unsigned kLaneQuads = kLaneVoxels / 4;
static_assert(kTileVoxels <= kMaxTermsIn32Bits);

/// One lane's part of a tile, in the first channel.
struct LaneVoxels {
  float samples[kLaneVoxels];
  /// Whether the voxel takes part in fits.
  bool counted[kLaneVoxels];
  /// Four labels to a word.
  std::uint32_t labels[kLaneQuads];
  std::uint64_t first_voxel;

  __device__ std::uint64_t start_of(unsigned quad) const {
    return first_voxel + quad * 4 * kWarpLanes;
  }
  __device__ std::uint32_t label(unsigned i) const { return byte_of(labels[i / 4], i % 4); }

  /// Clamps the samples, and sets `counted`.
  __device__ void clamp(Window window) {
#pragma unroll
    for (unsigned i = 0; i < kLaneVoxels; ++i) {
      const float clamped = clamp_to(window, samples[i]);
      counted[i] = clamped == samples[i] && (labels[i / 4] & 0xFFU << i % 4 * 8) != 0;
      samples[i] = clamped;
    }
  }

  __device__ bool are_all_inside() const {
    std::uint32_t zero_bytes = 0;
#pragma unroll
    for (const std::uint32_t word : labels) zero_bytes |= (word - kEachByte) & ~word;
    return (zero_bytes & 0x80808080) == 0;
  }

  __device__ bool are_all_within(const BitRange& range) const {
    const auto fold = [&](auto extreme, const auto& of_three) {
      unrolled<kLaneVoxels / 2>([&](unsigned i) {
        extreme = of_three(bits_of(samples[2 * i]), bits_of(samples[2 * i + 1]), extreme);
      });
      return extreme;
    };
    const bool holds = fold(0U, __vimax3_u32) <= range.most;
    if (range.has_both_signs)
      return holds & (fold(0, __vimax3_s32) <= static_cast<std::int32_t>(range.other));
    return holds & (fold(~0U, __vimin3_u32) >= range.other);
  }

  /// Stores the chosen labels of the voxels that are inside.
  __device__ void relabel(Label* volume, const std::uint32_t (&chosen)[kLaneVoxels]) const {
#pragma unroll
    for (unsigned quad = 0; quad < kLaneQuads; ++quad) {
      std::uint32_t word = 0;
#pragma unroll
      for (unsigned i = 4 * quad; i < 4 * quad + 4; ++i) {
        if (label(i) != kOutside) word |= chosen[i] << i % 4 * 8;
      }
      *reinterpret_cast<std::uint32_t*>(volume + start_of(quad)) = word;
    }
  }
};

/// Calls `visit(LaneVoxels&)` in every lane, for each of the warp's tiles that has a voxel inside.
/// They are not yet clamped.
template <class Sample, class Visit>
__device__ void for_raw_tiles(const TileArguments& arguments, const Visit& visit) {
  const ClampedSamples& voxels = arguments.samples;
  const auto* samples = static_cast<const Sample*>(voxels.samples.data);
  const unsigned warp = blockIdx.x * kBlockWarps + threadIdx.x / kWarpLanes;
  const unsigned own = threadIdx.x % kWarpLanes;
  const std::uint32_t stride = gridDim.x * kBlockWarps * kTileVoxels;
  const std::uint64_t end = arguments.end_tile * kTileVoxels;
  await_previous_kernel();
  for (std::uint64_t voxel = (arguments.first_tile + warp) * kTileVoxels + 4 * own; voxel < end;
       voxel += stride) {
    LaneVoxels lane;
    lane.first_voxel = voxel;
    std::uint32_t any = 0;
#pragma unroll
    for (unsigned quad = 0; quad < kLaneQuads; ++quad) {
      const std::uint64_t start = lane.start_of(quad);
      lane.labels[quad] = *reinterpret_cast<const std::uint32_t*>(arguments.labels + start);
      load_quad(samples + start, &lane.samples[4 * quad]);
      any |= lane.labels[quad];
    }
    if (voxel + stride < end) {
      const std::uint32_t ahead = stride + (kLaneVoxels - 4) * own;
      prefetch(arguments.labels + voxel + ahead);
      prefetch(samples + voxel + ahead);
    }
    if (__any_sync(kAllLanes, any != 0)) visit(lane);
  }
}

/// The same, with the voxels clamped to the window.
template <class Sample, class Visit>
__device__ void for_tiles(const TileArguments& arguments, const Visit& visit) {
  for_raw_tiles<Sample>(arguments, [&](LaneVoxels& lane) {
    lane.clamp(arguments.samples.windows[0]);
    visit(lane);
  });
}

/// With one channel.
constexpr unsigned kSumsPerClass = 3;

/// A block's sums. Each warp has 64-bit counters of its own in dynamic shared memory, which it adds
/// to once a tile; the block adds them to the global ones once, at its end.
class BlockSums {
 public:
  /// `sums` counts those of all classes.
  static std::size_t shared_bytes(unsigned sums) {
    return sizeof(Counter) * kBlockWarps * (kFirstSumCounter + sums);
  }

  /// Every thread of the block must call it.
  __device__ explicit BlockSums(unsigned sums) : count_(kFirstSumCounter + sums) {
    extern __shared__ Counter shared_counters[];
    block_ = shared_counters;
    warp_ = block_ + threadIdx.x / kWarpLanes * count_;
    for (unsigned i = threadIdx.x; i < kBlockWarps * count_; i += kBlockThreads) block_[i] = 0;
    __syncthreads();
  }

  /// Every lane must call these, with its sums over one tile.
  __device__ void add_total(std::uint32_t partial) {
    const std::uint32_t sum = warp_sum(partial);
    if (threadIdx.x % kWarpLanes == 0) warp_[kTotalCounter] += widen(sum);
  }
  __device__ void add_class(unsigned k, const PartialMoments& partial) {
    const std::uint32_t weight = warp_sum(partial.weight);
    const std::uint32_t first = warp_sum(partial.first);
    const std::uint32_t second = warp_sum(partial.second);
    const unsigned lane = threadIdx.x % kWarpLanes;
    add_sums(k, kSumsPerClass, lane == 0 ? weight : (lane == 1 ? first : second));
  }

  /// Every lane must call it, with its part of a counter over up to kMaxTermsIn32Bits voxels.
  __device__ void add_long(unsigned counter, std::uint32_t partial) {
    const std::uint32_t high = warp_sum(static_cast<std::int32_t>(partial) >> 16);
    const std::uint32_t low = warp_sum(partial & 0xFFFF);
    if (threadIdx.x % kWarpLanes == 0) warp_[counter] += (widen(high) << 16) + low;
  }

  /// Lane i brings the warp's sum i of class k, which has `count`.
  __device__ void add_sums(unsigned k, unsigned count, std::uint32_t sum) {
    const unsigned lane = threadIdx.x % kWarpLanes;
    if (lane < count) warp_[kFirstSumCounter + count * k + lane] += widen(sum);
  }

  /// Every thread of the block must call it.
  __device__ void flush(Counter* counters) const {
    __syncthreads();
    for (unsigned i = threadIdx.x; i < count_; i += kBlockThreads) {
      Counter sum = 0;
      for (unsigned warp = 0; warp < kBlockWarps; ++warp) sum += block_[warp * count_ + i];
      if (sum != 0) atomicAdd(&counters[i], sum);
    }
  }

 private:
  unsigned count_;
  Counter* block_;
  Counter* warp_;
};

/// Finds what turns the densities of a lane's voxels into shares, and returns their cost.
__device__ inline std::uint32_t weigh_mixture(const bool (&counted)[kLaneVoxels],
                                              const float (&least)[kLaneVoxels],
                                              const float (&total)[kLaneVoxels],
                                              float (&to_share)[kLaneVoxels]) {
  std::uint32_t lane_cost = 0;
  unrolled<kLaneVoxels>([&](unsigned i) {
    to_share[i] = counted[i] ? share_per_density(total[i]) : 0;
    lane_cost += counted[i] ? mixture_cost(least[i], total[i]) : 0;
  });
  return lane_cost;
}

inline Kernel<TileArguments> tile_kernel(const char* name, bool is_float, unsigned classes,
                                         void (*for_codes)(TileArguments),
                                         void (*for_reals)(TileArguments)) {
  return {name, is_float ? for_reals : for_codes, BlockSums::shared_bytes(kSumsPerClass * classes)};
}

}  // namespace voxseg::cuda
