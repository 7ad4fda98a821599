// EM, class sums and labelling for five to 16 channels. It reads 4 bytes a channel, a
// label and with priors a byte a class, and is bound by arithmetic. The classes lie in shared
// memory, padded to 8 or 16 channels with zeros, which change no bit.
//
// A block takes 128 voxels through three steps, each with the layout that suits it:
//
//   score   a warp takes every fourth class, and a lane keeps four voxels in its registers;
//   share   a thread takes a voxel, and goes through its scores;
//   add     a warp takes one class after another, and lists the voxels with a share in it. These
//           are few, so a lane takes a channel of one, and no sum needs adding up across a warp.
#include "cuda/ops/passes/kernels.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {
namespace {

/// The mean, W and the normaliser, each at a multiple of 16 bytes.
template <unsigned kRoom, bool kIsFull>
struct __align__(16) PaddedClass {
  float mean[kRoom];
  float whitening[kIsFull ? triangle(kRoom) : kRoom];
  float normaliser;
};

/// A voxel that has a share in a class.
struct __align__(8) Member {
  unsigned row;
  float share;
};

template <unsigned kRoom, bool kIsFull>
struct Workspace {
  using Class = PaddedClass<kRoom, kIsFull>;
  /// The add step takes this many members at once in each group of kRoom lanes.
  static constexpr unsigned kMembersEach = kIsFull ? 2 : 4;
  static constexpr unsigned kMembersAtOnce = kMembersEach * kWarpLanes / kRoom;

  static std::size_t bytes(unsigned classes) {
    return sizeof(Workspace) + classes * (sizeof(Class) + sizeof(float) * kBlockThreads);
  }
  /// A lane's four voxels are a warp's width apart, which keeps its loads in different banks.
  __device__ static unsigned row_of(unsigned voxel) { return voxel / 4 + voxel % 4 * kWarpLanes; }

  __device__ Class* classes() { return reinterpret_cast<Class*>(this + 1); }
  /// For each class and voxel its cost, and later its density.
  __device__ float (*scores(unsigned count))[kBlockThreads] {
    return reinterpret_cast<float(*)[kBlockThreads]>(classes() + count);
  }

  struct __align__(16) Row {
    Point<kRoom> x;
    float4 padding;
  }
  points[kBlockThreads];
  /// In EM, what turns a voxel's densities into shares. Else its label, or 0 if it does not count.
  __align__(16) float verdicts[kBlockThreads];
  __align__(16) Member members[kBlockWarps][kBlockThreads + kMembersAtOnce];
  /// Through which lanes tell each other their channel's value: two in turn, for each member.
  __align__(16) float exchange[kBlockWarps][2][kIsFull ? kMembersEach : 1][kWarpLanes];
  /// The next class that a warp may add.
  unsigned unclaimed;
};

/// Every thread of the block must call it, and then synchronise.
template <unsigned kRoom, bool kIsFull>
__device__ void load_classes(const TermTable& terms, Workspace<kRoom, kIsFull>& space) {
  const unsigned factors = terms.stride() - terms.channels - 1;
  const unsigned lane = threadIdx.x % kWarpLanes;
  for (unsigned k = threadIdx.x / kWarpLanes; k < terms.classes; k += kBlockWarps) {
    auto& own = space.classes()[k];
    if (lane < kRoom) own.mean[lane] = lane < terms.channels ? terms.mean(k)[lane] : 0;
    for (unsigned i = lane; i < sizeof(own.whitening) / sizeof(float); i += kWarpLanes)
      own.whitening[i] = i < factors ? terms.whitening(k)[i] : 0;
    if (lane == 0) own.normaliser = terms.normaliser(k);
  }
}

/// `cost` of core/math/channels.hpp, for four voxels at once.
template <unsigned kRoom, bool kIsFull>
__device__ float4 cost_of(const Point<kRoom> (&x)[4], const PaddedClass<kRoom, kIsFull>& own) {
  float sums[4] = {own.normaliser, own.normaliser, own.normaliser, own.normaliser};
  Point<kRoom> offsets[4];
#pragma unroll
  for (unsigned i = 0; i < kRoom; ++i) {
    float z[4] = {};
    unrolled<4>([&](unsigned v) { offsets[v].at[i] = x[v].at[i] - own.mean[i]; });
    if constexpr (kIsFull) {
#pragma unroll
      for (unsigned j = 0; j <= i; ++j)
        unrolled<4>([&](unsigned v) {
          z[v] = fmaf(offsets[v].at[j], own.whitening[triangle(i) + j], z[v]);
        });
    } else {
      unrolled<4>([&](unsigned v) { z[v] = offsets[v].at[i] * own.whitening[i]; });
    }
    unrolled<4>([&](unsigned v) { sums[v] = fmaf(z[v], z[v], sums[v]); });
  }
  return make_float4(sums[0], sums[1], sums[2], sums[3]);
}

template <unsigned kRoom, bool kIsFull>
__device__ void score(const TileArguments& arguments, Workspace<kRoom, kIsFull>& space) {
  const unsigned classes = arguments.terms.classes;
  const unsigned lane = threadIdx.x % kWarpLanes;
  Point<kRoom> x[4];
  unrolled<4>([&](unsigned v) { x[v] = space.points[lane + v * kWarpLanes].x; });
#pragma unroll 1
  for (unsigned k = threadIdx.x / kWarpLanes; k < classes; k += kBlockWarps)
    reinterpret_cast<float4*>(space.scores(classes)[k])[lane] = cost_of(x, space.classes()[k]);
}

/// Returns the voxel's verdict. `scores` are the first class's.
__device__ float share(const TileArguments& arguments, std::uint64_t voxel, Label label,
                       float (*scores)[kBlockThreads], Counter& cost) {
  const ClampedSamples& voxels = arguments.samples;
  const unsigned classes = arguments.terms.classes;
  if (arguments.pass == PassKind::label_moments) return label;
  if (arguments.priors != nullptr) {
    for (unsigned k = 0; k < classes; ++k) {
      float& own = scores[k][threadIdx.x];
      own =
          with_prior(own, __ldg(arguments.priors + k * voxels.plane + voxel), arguments.prior_unit);
    }
  }
  if (arguments.pass == PassKind::assign) {
    Cheapest best;
#pragma unroll 8
    for (unsigned k = 0; k < classes; ++k) best.offer(k, scores[k][threadIdx.x]);
    return static_cast<float>(best.label);
  }
  float least = INFINITY;
#pragma unroll 8
  for (unsigned k = 0; k < classes; ++k) least = at_most(scores[k][threadIdx.x], least);
  float total = 0;
#pragma unroll 8
  for (unsigned k = 0; k < classes; ++k)
    total += scores[k][threadIdx.x] = relative_density(scores[k][threadIdx.x], least);
  cost = widen(mixture_cost(least, total));
  return share_per_density(total);
}

/// Every lane must call it, with its four voxels' shares. Returns how many it listed, after which
/// come `padding` without a share.
__device__ unsigned list_members(const float (&shares)[4], Member* members, unsigned padding) {
  const unsigned lane = threadIdx.x % kWarpLanes;
  unsigned count = 0;
  __syncwarp();
  unrolled<4>([&](unsigned v) {
    const bool is_member = shares[v] >= kLeastShare;
    const unsigned lanes = __ballot_sync(kAllLanes, is_member);
    if (is_member)
      members[count + __popc(lanes & ((1U << lane) - 1))] = {lane + v * kWarpLanes, shares[v]};
    count += __popc(lanes);
  });
  if (lane < padding) members[count + lane] = {0, 0};
  __syncwarp();
  return count;
}

/// One channel's part of a class's sums: for a full class, a column of the triangle.
template <unsigned kRoom, bool kIsFull>
class ChannelSums {
 public:
  using Space = Workspace<kRoom, kIsFull>;
  static constexpr unsigned kMembersEach = Space::kMembersEach;

  __device__ explicit ChannelSums(const typename Space::Class& own) : mean_(own.mean[channel()]) {
    if constexpr (kIsFull) {
#pragma unroll
      for (unsigned j = 0; j < kRoom; ++j)
        factors_[j] = j <= channel() ? own.whitening[triangle(channel()) + j] : 0;
    } else {
      factors_[0] = own.whitening[channel()];
    }
  }

  /// Every lane must call it, with the members of its group.
  __device__ void add(Space& space, const Member* listed) {
    __align__(16) Member members[kMembersEach];
    unrolled<kMembersEach / 2>([&](unsigned pair) {
      reinterpret_cast<uint4*>(members)[pair] = reinterpret_cast<const uint4*>(listed)[pair];
    });
    float z[kMembersEach];
    unrolled<kMembersEach>(
        [&](unsigned m) { z[m] = space.points[members[m].row].x.at[channel()] - mean_; });
    if constexpr (kIsFull) {
      exchange(space, 0, z, [&](unsigned m, unsigned j, float offset) {
        z[m] = fmaf(offset, factors_[j], j == 0 ? 0 : z[m]);
      });
    }
    float shared_z[kMembersEach];
    unrolled<kMembersEach>([&](unsigned m) {
      const float share = members[m].share;
      z[m] = bounded(kIsFull ? z[m] : z[m] * factors_[0], kMaxDeviation);
      shared_z[m] = share * z[m];
      weight_ += weight_term(share);
      first_ += first_term(share, z[m]);
      if constexpr (!kIsFull) seconds_[0] += second_term(share, z[m], z[m]);
    });
    if constexpr (kIsFull) {
      exchange(space, 1, shared_z, [&](unsigned m, unsigned i, float row_z) {
        seconds_[i] += rounded_product(row_z, z[m]);
      });
    }
  }

  /// Every lane must call it. `sums` are the class's counters.
  __device__ void flush(Counter* sums, unsigned channels) const {
    const bool has_channel = threadIdx.x % kWarpLanes < channels;
    const auto add_to = [&](Counter* counter, bool is_own, std::uint32_t sum) {
#pragma unroll
      for (unsigned offset = kRoom; offset < kWarpLanes; offset *= 2)
        sum += __shfl_xor_sync(kAllLanes, sum, offset);
      if (is_own && has_channel) atomicAdd(counter, widen(sum));
    };
    add_to(sums, channel() == 0, weight_);
    add_to(sums + channel() + 1, true, first_);
    Counter* column = sums + channel() + 1 + channels;
#pragma unroll
    for (unsigned i = 0; i < kFactors; ++i)
      add_to(column + triangle(i), !kIsFull || (channel() <= i && i < channels), seconds_[i]);
  }

 private:
  static constexpr unsigned kFactors = kIsFull ? kRoom : 1;

  __device__ static unsigned channel() {
    return threadIdx.x % kRoom;
  }

  /// Calls `visit(member, channel, value)` with what each lane of the group brought.
  template <class Visit>
  __device__ static void exchange(Space& space, unsigned turn, const float (&own)[kMembersEach],
                                  const Visit& visit) {
    auto& slots = space.exchange[threadIdx.x / kWarpLanes][turn];
    const unsigned lane = threadIdx.x % kWarpLanes;
    unrolled<kMembersEach>([&](unsigned m) { slots[m][lane] = own[m]; });
    __syncwarp();
#pragma unroll
    for (unsigned i = 0; i < kRoom; i += 4) {
      unrolled<kMembersEach>([&](unsigned m) {
        const float4 quad = *reinterpret_cast<const float4*>(&slots[m][lane - channel() + i]);
        const float values[4] = {quad.x, quad.y, quad.z, quad.w};
        unrolled<4>([&](unsigned j) { visit(m, i + j, values[j]); });
      });
    }
  }

  float mean_;
  /// The channel's row of W.
  float factors_[kFactors];
  std::uint32_t weight_ = 0;
  std::uint32_t first_ = 0;
  std::uint32_t seconds_[kFactors] = {};
};

template <unsigned kRoom, bool kIsFull>
__device__ void add(const TileArguments& arguments, Workspace<kRoom, kIsFull>& space) {
  constexpr unsigned kAtOnce = Workspace<kRoom, kIsFull>::kMembersAtOnce;
  const TermTable& terms = arguments.terms;
  const unsigned lane = threadIdx.x % kWarpLanes;
  const float4 quad = reinterpret_cast<const float4*>(space.verdicts)[lane];
  const float verdicts[4] = {quad.x, quad.y, quad.z, quad.w};
  Member* members = space.members[threadIdx.x / kWarpLanes];
  // Classes differ widely in their members, so each goes to the next warp that is free.
  const auto claim = [&] {
    return __shfl_sync(kAllLanes, lane == 0 ? atomicAdd(&space.unclaimed, 1) : 0, 0);
  };
#pragma unroll 1
  for (unsigned k = claim(); k < terms.classes; k = claim()) {
    float shares[4];
    if (arguments.pass == PassKind::mixture_moments) {
      const float4 own = reinterpret_cast<const float4*>(space.scores(terms.classes)[k])[lane];
      const float densities[4] = {own.x, own.y, own.z, own.w};
      unrolled<4>([&](unsigned v) { shares[v] = densities[v] * verdicts[v]; });
    } else {
      const auto label = static_cast<float>(k + 1);
      unrolled<4>([&](unsigned v) { shares[v] = verdicts[v] == label ? kWholeShare : 0; });
    }
    const float largest = fmaxf(fmaxf(shares[0], shares[1]), fmaxf(shares[2], shares[3]));
    if (!__any_sync(kAllLanes, largest >= kLeastShare)) continue;

    const unsigned count = list_members(shares, members, kAtOnce);
    ChannelSums<kRoom, kIsFull> sums(space.classes()[k]);
#pragma unroll 1
    for (unsigned first = 0; first < count; first += kAtOnce)
      sums.add(space, &members[first + sums.kMembersEach * (lane / kRoom)]);
    sums.flush(arguments.counters + kFirstSumCounter + k * terms.stride(), terms.channels);
  }
}

/// A thread loads its next voxel while it works on one.
template <unsigned kRoom>
struct RawVoxel {
  __device__ void load(const TileArguments& arguments, std::uint64_t voxel) {
    label = arguments.labels[voxel];
    const float* sample = static_cast<const float*>(arguments.samples.samples.data) + voxel;
    unrolled<kRoom>([&](unsigned i) {
      if (i < arguments.terms.channels) samples[i] = __ldcs(sample);
      sample += arguments.samples.plane;
    });
  }

  /// Returns whether it changed no sample. A channel of padding has the window [0, 0].
  __device__ bool clamp(const ClampedSamples& voxels, Point<kRoom>& x) const {
    bool within = true;
    unrolled<kRoom>([&](unsigned i) {
      x.at[i] = clamp_to(voxels.windows[i], samples[i]);
      within &= x.at[i] == samples[i];
    });
    return within;
  }

  Label label = kOutside;
  float samples[kRoom] = {};
};

template <unsigned kRoom, bool kIsFull>
__global__ void __launch_bounds__(kBlockThreads, kIsFull ? 3 : 4)
    pass_in_steps(const __grid_constant__ TileArguments arguments) {
  extern __shared__ float4 shared_quads[];
  auto& space = *reinterpret_cast<Workspace<kRoom, kIsFull>*>(shared_quads);
  load_classes(arguments.terms, space);
  await_previous_kernel();
  Counter total_cost = 0;
  const std::uint64_t end = arguments.end_tile * kTileVoxels;
  const std::uint32_t stride = gridDim.x * kBlockThreads;
  std::uint64_t voxel =
      arguments.first_tile * kTileVoxels + blockIdx.x * kBlockThreads + threadIdx.x;
  RawVoxel<kRoom> next;
  if (voxel < end) next.load(arguments, voxel);
  for (; voxel < end; voxel += stride) {
    const Label label = next.label;
    Point<kRoom> x;
    const bool is_counted = next.clamp(arguments.samples, x) && label != kOutside;
    if (voxel + stride < end) next.load(arguments, voxel + stride);
    if (__syncthreads_or(label) == 0) continue;
    space.points[space.row_of(threadIdx.x)].x = x;
    __syncthreads();
    if (arguments.pass != PassKind::label_moments) score(arguments, space);
    __syncthreads();
    Counter cost = 0;
    const float verdict =
        share(arguments, voxel, label, space.scores(arguments.terms.classes), cost);
    if (arguments.pass == PassKind::assign) {
      if (label != kOutside) arguments.labels[voxel] = static_cast<Label>(verdict);
      continue;
    }
    if (is_counted) total_cost += cost;
    if (threadIdx.x == 0) space.unclaimed = 0;
    space.verdicts[threadIdx.x] = is_counted ? verdict : 0;
    __syncthreads();
    add(arguments, space);
  }
  add_for_warp(arguments.counters[kTotalCounter], total_cost);
}

template <unsigned kRoom, bool kIsFull>
Kernel<TileArguments> kernel_with(unsigned classes) {
  return {"a pass over many channels", pass_in_steps<kRoom, kIsFull>,
          Workspace<kRoom, kIsFull>::bytes(classes)};
}

}  // namespace

Kernel<TileArguments> many_channels_kernel(const TermTable& terms) {
  constexpr unsigned kHalf = kMostSteppedChannels / 2;
  const auto with = terms.channels <= kHalf
                        ? (terms.is_full ? kernel_with<kHalf, true> : kernel_with<kHalf, false>)
                    : terms.is_full ? kernel_with<kMostSteppedChannels, true>
                                    : kernel_with<kMostSteppedChannels, false>;
  return with(terms.classes);
}

}  // namespace voxseg::cuda
