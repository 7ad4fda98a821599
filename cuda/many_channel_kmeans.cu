// k-means for five to 16 channels, padded to 8 or 16 with zeros. It reads 4 bytes a channel and a
// label, and is bound by arithmetic. A warp takes 128 voxels through two steps:
//
//   choose  a lane keeps four voxels in its registers, and goes through the classes;
//   add     a lane takes one channel of a voxel, and adds to the warp's sums in shared memory.
//
// It chooses by a dot product, a third of a distance's work. With u the voxel and m a mean, both
// measured from the middle class's mean, the score |m|^2 - 2 u.m is the distance less |u|^2. Where
// two scores are within their rounding of each other, the distances themselves decide.
#include "cuda/point.cuh"

namespace voxseg::cuda {
namespace {

constexpr unsigned kWarpVoxels = 4 * kWarpLanes;
static_assert(kBlockWarps * kWarpVoxels == kTileVoxels);

/// While |u|^2 and |m|^2 are below this, no score overflows.
constexpr float kMostSquare = 0x1p100F;

/// They are indexed by label, so the first takes the voxels that do not count.
template <unsigned kRoom>
struct __align__(16) Centre {
  /// -2 m times the metric, and |m|^2.
  float pull[kRoom];
  float2 mean_and_scale[kRoom];
  float norm;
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

  /// Every thread of the block must call it. Returns whether the scores can be trusted.
  __device__ bool load(const TermTable& terms) {
    const unsigned lane = threadIdx.x % kWarpLanes;
    const auto channel_of = [&](const float* values) {
      return lane < terms.channels ? values[lane] : 0;
    };
    const float own_metric = channel_of(terms.metric());
    const float own_middle = channel_of(terms.mean(terms.classes / 2));
    bool is_sound = true;
    for (unsigned label = threadIdx.x / kWarpLanes; label <= terms.classes; label += kBlockWarps) {
      const unsigned k = max(label, 1U) - 1;
      const float m = (channel_of(terms.mean(k)) - own_middle) * own_metric;
      const float pull = -2 * m * own_metric;
      float norm = m * m;
      for (unsigned offset = kRoom / 2; offset > 0; offset /= 2)
        norm += __shfl_xor_sync(kAllLanes, norm, offset);
      is_sound &= isfinite(pull) && norm < kMostSquare;
      Centre<kRoom>& own = (*this)[label];
      if (lane == 0) own.norm = norm;
      if (lane >= kRoom) continue;
      own.pull[lane] = pull;
      own.mean_and_scale[lane] = {channel_of(terms.mean(k)), channel_of(terms.whitening(k))};
    }
    if (threadIdx.x < kRoom) middle_and_metric[lane] = {own_middle, own_metric};
    for (unsigned i = lane; i < (terms.classes + 1) * kSums; i += kWarpLanes)
      warp_sums(terms.classes)[i] = 0;
    return __syncthreads_and(is_sound) != 0;
  }

  float2 middle_and_metric[kRoom];
};

/// A lane's four voxels, less the middle class's mean.
template <unsigned kRoom>
struct Quad {
  __device__ Quad(const TileArguments& arguments, std::uint64_t voxel, const Centres<kRoom>& centres) {
    const DeviceVoxels& voxels = arguments.voxels;
    const std::uint32_t labels = *reinterpret_cast<const std::uint32_t*>(voxels.labels + voxel);
    unrolled<kRoom>([&](unsigned i) {
      const float* plane = static_cast<const float*>(voxels.samples) + i * voxels.plane;
      const float4 quad = i < arguments.terms.channels
                              ? __ldg(reinterpret_cast<const float4*>(plane + voxel))
                              : float4{};
      const float samples[4] = {quad.x, quad.y, quad.z, quad.w};
      unrolled<4>([&](unsigned v) { offsets[v].at[i] = samples[v]; });
    });
    unrolled<4>([&](unsigned v) { counted[v] = byte_of(labels, v) != kOutside; });
    unrolled<kRoom>([&](unsigned i) {
      // A channel of padding has the window [0, 0].
      const Window window = voxels.windows[i];
      const float2 own = centres.middle_and_metric[i];
      unrolled<4>([&](unsigned v) {
        float& x = offsets[v].at[i];
        counted[v] &= (x >= window.low) & (x <= window.high);
        x -= own.x;
        squares[v] = fmaf(x * own.y, x * own.y, squares[v]);
      });
    });
  }

  Point<kRoom> offsets[4];
  /// |u|^2.
  float squares[4] = {};
  bool counted[4];
};

/// The two least scores of a voxel. Each has its label in its last byte.
struct Closest {
  __device__ void offer(float score, std::uint32_t label) {
    const float marked = float_of(__byte_perm(bits_of(score), label, 0x3214));
    second = fminf(second, fmaxf(least, marked));
    least = fminf(least, marked);
  }

  /// A class that beats the middle one has |m| <= 2 |u|. So its score and its distance are off by less
  /// than 2^-16 |u|^2 together, and the label adds 2^-15 |u|^2. The constant is for underflow.
  __device__ bool is_certain(float square) const {
    return square < kMostSquare && second - least > fmaf(square, 0x1p-13F, 0x1p-20F);
  }

  float least = INFINITY;
  float second = INFINITY;
};

/// Every lane must call it, for the same voxel, and takes every 32nd class.
template <unsigned kRoom>
__device__ __noinline__ std::uint32_t nearest_by_distance(const TileArguments& arguments,
                                                          std::uint64_t voxel) {
  Point<kRoom> x{};
  load_point<float>(arguments, voxel, x);
  Cheapest best;
  for (unsigned k = threadIdx.x % kWarpLanes; k < arguments.terms.classes; k += kWarpLanes)
    best.offer(k, distance(arguments.terms, k, x));
  for (unsigned offset = kWarpLanes / 2; offset > 0; offset /= 2) {
    const Cheapest other{__shfl_xor_sync(kAllLanes, best.score, offset),
                         __shfl_xor_sync(kAllLanes, best.label, offset)};
    if (other.score < best.score || (other.score == best.score && other.label < best.label))
      best = other;
  }
  return best.label;
}

/// Every lane must call it. Returns its four voxels' labels, or kOutside where one does not count.
template <unsigned kRoom>
__device__ std::uint32_t choose(const TileArguments& arguments, std::uint64_t first,
                                Centres<kRoom>& centres, bool is_sound) {
  const unsigned lane = threadIdx.x % kWarpLanes;
  const Quad<kRoom> quad(arguments, first + 4 * lane, centres);
  if (!__any_sync(kAllLanes, quad.counted[0] | quad.counted[1] | quad.counted[2] | quad.counted[3]))
    return kOutside;
  Closest closest[4];
#pragma unroll 2
  for (std::uint32_t label = 1; label <= arguments.terms.classes; ++label) {
    const Centre<kRoom>& own = centres[label];
    float scores[4] = {own.norm, own.norm, own.norm, own.norm};
    unrolled<kRoom>([&](unsigned i) {
      unrolled<4>([&](unsigned v) { scores[v] = fmaf(quad.offsets[v].at[i], own.pull[i], scores[v]); });
    });
    unrolled<4>([&](unsigned v) { closest[v].offer(scores[v], label); });
  }
  std::uint32_t labels = 0;
  unrolled<4>([&](unsigned v) {
    std::uint32_t label = byte_of(bits_of(closest[v].least), 0);
    const bool is_certain = is_sound && closest[v].is_certain(quad.squares[v]);
    for (unsigned doubts = __ballot_sync(kAllLanes, quad.counted[v] && !is_certain); doubts != 0;
         doubts &= doubts - 1) {
      const unsigned owner = __ffs(doubts) - 1;
      const std::uint32_t nearest = nearest_by_distance<kRoom>(arguments, first + 4 * owner + v);
      if (lane == owner) label = nearest;
    }
    if (quad.counted[v]) labels |= label << 8 * v;
  });
  return labels;
}

/// Every lane must call it, with what it chose.
template <unsigned kRoom>
__device__ void add_chosen(const TileArguments& arguments, std::uint64_t first, std::uint32_t chosen,
                           Centres<kRoom>& centres) {
  constexpr unsigned kSums = Centres<kRoom>::kSums;
  const unsigned lane = threadIdx.x % kWarpLanes;
  const unsigned channel = lane % kRoom;
  std::uint32_t* sums = centres.warp_sums(arguments.terms.classes);
  unrolled<4>([&](unsigned v) { atomicAdd(&sums[byte_of(chosen, v) * kSums], weight_term(kWholeShare)); });
  const float* samples = static_cast<const float*>(arguments.voxels.samples) + first +
                         min(channel, arguments.terms.channels - 1) * arguments.voxels.plane;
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

/// Moves those of the warp's sums to the counters that have reached `least`. Every lane must call it.
template <unsigned kRoom>
__device__ void move_sums(const TileArguments& arguments, Centres<kRoom>& centres, std::int32_t least) {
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
    sum_nearest_by_products(const __grid_constant__ TileArguments arguments) {
  // kMaxTermsIn32Bits more cannot overflow a sum below this.
  constexpr std::int32_t kHalfFull = 1 << 30;
  extern __shared__ float4 shared_quads[];
  auto& centres = *reinterpret_cast<Centres<kRoom>*>(shared_quads);
  const bool is_sound = centres.load(arguments.terms);
  await_previous_kernel();
  unsigned turns = 0;
  for (std::uint64_t tile = arguments.first_tile + blockIdx.x; tile < arguments.end_tile;
       tile += gridDim.x) {
    const std::uint64_t first = tile * kTileVoxels + threadIdx.x / kWarpLanes * kWarpVoxels;
    const std::uint32_t chosen = choose(arguments, first, centres, is_sound);
    if (!__any_sync(kAllLanes, chosen != kOutside)) continue;
    add_chosen(arguments, first, chosen, centres);
    if (++turns % (kMaxTermsIn32Bits / kWarpVoxels) == 0) move_sums(arguments, centres, kHalfFull);
  }
  move_sums(arguments, centres, 1);
}

template <unsigned kRoom>
Kernel<TileArguments> kmeans_with_room(unsigned classes) {
  return {"a k-means pass", reinterpret_cast<const void*>(sum_nearest_by_products<kRoom>),
          Centres<kRoom>::bytes(classes)};
}

}  // namespace

Kernel<TileArguments> many_channels_kmeans_kernel(const TermTable& terms) {
  constexpr unsigned kHalf = kMostSteppedChannels / 2;
  return terms.channels <= kHalf ? kmeans_with_room<kHalf>(terms.classes)
                                 : kmeans_with_room<kMostSteppedChannels>(terms.classes);
}

}  // namespace voxseg::cuda
