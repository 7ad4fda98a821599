// k-means for five to 16 channels, padded to 8 or 16 with zeros. It reads 4 bytes a channel and a
// label, and is bound by arithmetic. A warp takes 128 voxels through two steps:
//
//   choose  a lane keeps four voxels in its registers, and goes through the classes;
//   add     a lane takes one channel of a voxel, and adds to the warp's sums in shared memory.
#include "cuda/ops/passes/quad.cuh"

namespace voxseg::cuda {
namespace {

/// After so many, a warp leaves a class that is already too far from all its voxels.
constexpr unsigned kFirstChannels = 4;

/// They are indexed by label, so the first takes the voxels that do not count.
template <unsigned kRoom>
struct __align__(16) Centre {
  float mean[kRoom];
  /// The mean again, as the add step takes both in one load.
  float2 mean_and_scale[kRoom];
};

template <unsigned kRoom>
struct __align__(16) Centres {
  /// A class's weight, and then each kind of moment for kRoom channels.
  static constexpr unsigned kSums = 1 + 2 * kRoom;

  static std::size_t bytes(unsigned classes) {
    return sizeof(Centres) +
           (classes + 1) * (sizeof(Centre<kRoom>) + kBlockWarps * kSums * sizeof(std::uint32_t));
  }
  __device__ Centre<kRoom>& operator[](unsigned label) {
    return reinterpret_cast<Centre<kRoom>*>(this + 1)[label];
  }
  __device__ std::uint32_t* warp_sums(unsigned classes) {
    return reinterpret_cast<std::uint32_t*>(&(*this)[classes + 1]) +
           threadIdx.x / kWarpLanes * (classes + 1) * kSums;
  }

  /// Every thread of the block must call it.
  __device__ void load(const TermTable& terms) {
    const unsigned channel = threadIdx.x % kRoom;
    const auto own_of = [&](const float* values) {
      return channel < terms.channels ? values[channel] : 0;
    };
    for (unsigned label = threadIdx.x / kRoom; label <= terms.classes;
         label += kBlockThreads / kRoom) {
      const unsigned k = max(label, 1U) - 1;
      (*this)[label].mean[channel] = own_of(terms.mean(k));
      (*this)[label].mean_and_scale[channel] = {own_of(terms.mean(k)), own_of(terms.whitening(k))};
    }
    if (threadIdx.x < kRoom) metric.at[channel] = own_of(terms.metric());
    for (unsigned i = threadIdx.x % kWarpLanes; i < (terms.classes + 1) * kSums; i += kWarpLanes)
      warp_sums(terms.classes)[i] = 0;
    __syncthreads();
  }

  Point<kRoom> metric;
};

/// Every lane must call it. Returns its four voxels' labels, or kOutside where one does not count.
template <unsigned kRoom>
__device__ std::uint32_t choose(const TileArguments& arguments, std::uint64_t first,
                                Centres<kRoom>& centres) {
  const Quad<kRoom> quad(arguments, first + 4 * (threadIdx.x % kWarpLanes));
  bool counted[4];
  unrolled<4>([&](unsigned v) { counted[v] = quad.counts(arguments.samples, v); });
  if (!__any_sync(kAllLanes, counted[0] | counted[1] | counted[2] | counted[3])) return kOutside;
  Cheapest best[4];
  unrolled<4>([&](unsigned v) {
    if (!counted[v]) best[v] = {0, kOutside};
  });
  const Point<kRoom> metric = centres.metric;
#pragma unroll 1
  for (unsigned k = 0; k < arguments.terms.classes; ++k) {
    // `distance` of core/math/channels.hpp. It only grows, so its start may rule the class out.
    const Centre<kRoom>& own = centres[k + 1];
    float sums[4] = {};
    const auto add_channel = [&](unsigned i) {
      unrolled<4>([&](unsigned v) {
        const float z = (quad.x[v].at[i] - own.mean[i]) * metric.at[i];
        sums[v] = fmaf(z, z, sums[v]);
      });
    };
    unrolled<kFirstChannels>(add_channel);
    bool may_win = false;
    unrolled<4>([&](unsigned v) { may_win |= sums[v] < best[v].score; });
    if (!__any_sync(kAllLanes, may_win)) continue;
    unrolled<kRoom - kFirstChannels>([&](unsigned i) { add_channel(kFirstChannels + i); });
    unrolled<4>([&](unsigned v) { best[v].offer(k, sums[v]); });
  }
  return best[0].label | best[1].label << 8 | best[2].label << 16 | best[3].label << 24;
}

/// Every lane must call it, with what it chose.
template <unsigned kRoom>
__device__ void add_chosen(const TileArguments& arguments, std::uint64_t first,
                           std::uint32_t chosen, Centres<kRoom>& centres) {
  constexpr unsigned kSums = Centres<kRoom>::kSums;
  const unsigned lane = threadIdx.x % kWarpLanes;
  const unsigned channel = lane % kRoom;
  std::uint32_t* sums = centres.warp_sums(arguments.terms.classes);
  unrolled<4>(
      [&](unsigned v) { atomicAdd(&sums[byte_of(chosen, v) * kSums], weight_term(kWholeShare)); });
  const float* samples = static_cast<const float*>(arguments.samples.samples.data) + first +
                         min(channel, arguments.terms.channels - 1) * arguments.samples.plane;
#pragma unroll 8
  for (unsigned step = 0; step < kRoom; ++step) {
    const unsigned quad = step * (kWarpLanes / kRoom) + lane / kRoom;
    const std::uint32_t labels = __shfl_sync(kAllLanes, chosen, quad);
    float x[4];
    load_quad(samples + 4 * quad, x);
    unrolled<4>([&](unsigned v) {
      const std::uint32_t label = byte_of(labels, v);
      const float2 own = centres[label].mean_and_scale[channel];
      const float z = bounded((x[v] - own.x) * own.y, kMaxDeviation);
      atomicAdd(&sums[label * kSums + 1 + channel], first_term(kWholeShare, z));
      atomicAdd(&sums[label * kSums + 1 + kRoom + channel], second_term(kWholeShare, z, z));
    });
  }
}

/// Moves those of the warp's sums to the counters that have reached `least`. Every lane must call
/// it.
template <unsigned kRoom>
__device__ void move_sums(const TileArguments& arguments, Centres<kRoom>& centres,
                          std::int32_t least) {
  constexpr unsigned kSums = Centres<kRoom>::kSums;
  const TermTable& terms = arguments.terms;
  std::uint32_t* sums = centres.warp_sums(terms.classes) + kSums;
  __syncwarp();
  for (unsigned i = threadIdx.x % kWarpLanes; i < terms.classes * kSums; i += kWarpLanes) {
    if (abs(static_cast<std::int32_t>(sums[i])) < least) continue;
    // A channel of padding has the scale 0, so it never gets here.
    const unsigned index = i % kSums <= kRoom ? i % kSums : i % kSums - kRoom + terms.channels;
    atomicAdd(&arguments.counters[kFirstSumCounter + i / kSums * terms.stride() + index],
              widen(sums[i]));
    sums[i] = 0;
  }
  __syncwarp();
}

template <unsigned kRoom>
__global__ void __launch_bounds__(kBlockThreads, 4)
    sum_nearest_in_steps(const VOXSEG_GRID_CONSTANT TileArguments arguments) {
  // kMaxTermsIn32Bits more cannot overflow a sum below this.
  constexpr std::int32_t kHalfFull = 1 << 30;
  extern __shared__ float4 shared_quads[];
  auto& centres = *reinterpret_cast<Centres<kRoom>*>(shared_quads);
  centres.load(arguments.terms);
  await_previous_kernel();
  unsigned turns = 0;
  for (std::uint64_t tile = arguments.first_tile + blockIdx.x; tile < arguments.end_tile;
       tile += gridDim.x) {
    const std::uint64_t first = tile * kTileVoxels + threadIdx.x / kWarpLanes * kWarpVoxels;
    const std::uint32_t chosen = choose(arguments, first, centres);
    if (!__any_sync(kAllLanes, chosen != kOutside)) continue;
    add_chosen(arguments, first, chosen, centres);
    if (++turns % (kMaxTermsIn32Bits / kWarpVoxels) == 0) move_sums(arguments, centres, kHalfFull);
  }
  move_sums(arguments, centres, 1);
}

template <unsigned kRoom>
Kernel<TileArguments> kmeans_with_room(unsigned classes) {
  return {"a k-means pass", sum_nearest_in_steps<kRoom>, Centres<kRoom>::bytes(classes)};
}

}  // namespace

Kernel<TileArguments> many_channels_kmeans_kernel(const TermTable& terms) {
  constexpr unsigned kHalf = kMostSteppedChannels / 2;
  return terms.channels <= kHalf ? kmeans_with_room<kHalf>(terms.classes)
                                 : kmeans_with_room<kMostSteppedChannels>(terms.classes);
}

}  // namespace voxseg::cuda
