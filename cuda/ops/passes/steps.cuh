// What the passes over five to 16 channels share: EM, class sums and labelling. They read 4 bytes a
// channel, a label and with priors a byte a class, and are bound by arithmetic. The classes lie in
// shared memory, padded to 8 or 16 channels with zeros, which change no bit.
//
// A block takes groups of 128 voxels through three steps, each with the layout that suits it:
//
//   score   a warp takes every fourth class, and a lane keeps four voxels in its registers;
//   share   a thread takes a voxel, and goes through its scores;
//   add     a warp takes one class after another, and lists the voxels with a share in it.
#pragma once

#include "cuda/ops/passes/kernels.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {

/// The mean, W and the normaliser, each at a multiple of 16 bytes.
template <unsigned kRoom, bool kIsFull>
struct __align__(16) PaddedClass {
  float mean[kRoom];
  float whitening[kIsFull ? triangle(kRoom) : kRoom];
  float normaliser;
};

/// A group's voxels, in shared memory.
template <unsigned kRoom>
struct __align__(16) Group {
  /// A lane's four voxels are a warp's width apart, which keeps its loads in different banks.
  __device__ static unsigned row_of(unsigned voxel) {
    return voxel / 4 + voxel % 4 * kWarpLanes;
  }

  struct __align__(16) Row {
    Point<kRoom> x;
    float4 padding;
  }
  rows[kBlockThreads];
  /// In EM, what turns a voxel's densities into shares. Else its label, or 0 if it does not count.
  float verdicts[kBlockThreads];
};

/// For each class and voxel of a group its cost, and later its density.
using GroupScores = float (*)[kBlockThreads];

/// Every thread of the block must call it, and then synchronise.
template <unsigned kRoom, bool kIsFull>
__device__ void load_classes(const TermTable& terms, PaddedClass<kRoom, kIsFull>* classes) {
  const unsigned factors = terms.stride() - terms.channels - 1;
  const unsigned lane = threadIdx.x % kWarpLanes;
  for (unsigned k = threadIdx.x / kWarpLanes; k < terms.classes; k += kBlockWarps) {
    auto& own = classes[k];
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
__device__ void score(const Group<kRoom>& group, const PaddedClass<kRoom, kIsFull>* classes,
                      unsigned count, GroupScores scores) {
  const unsigned lane = threadIdx.x % kWarpLanes;
  Point<kRoom> x[4];
  unrolled<4>([&](unsigned v) { x[v] = group.rows[lane + v * kWarpLanes].x; });
#pragma unroll 1
  for (unsigned k = threadIdx.x / kWarpLanes; k < count; k += kBlockWarps)
    reinterpret_cast<float4*>(scores[k])[lane] = cost_of(x, classes[k]);
}

/// Returns the voxel's verdict.
__device__ inline float share(const TileArguments& arguments, std::uint64_t voxel, Label label,
                              GroupScores scores, Counter& cost) {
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

/// Class k's share in a voxel.
__device__ inline float share_of(PassKind pass, unsigned k, float density, float verdict) {
  if (pass == PassKind::mixture_moments) return density * verdict;
  return verdict == static_cast<float>(k + 1) ? kWholeShare : 0;
}

/// Those of the lane's four voxels.
template <unsigned kRoom>
__device__ void find_shares(PassKind pass, unsigned k, const Group<kRoom>& group,
                            GroupScores scores, float (&shares)[4]) {
  const float4 own = reinterpret_cast<const float4*>(scores[k])[threadIdx.x % kWarpLanes];
  const float4 verdicts = reinterpret_cast<const float4*>(group.verdicts)[threadIdx.x % kWarpLanes];
  shares[0] = share_of(pass, k, own.x, verdicts.x);
  shares[1] = share_of(pass, k, own.y, verdicts.y);
  shares[2] = share_of(pass, k, own.z, verdicts.z);
  shares[3] = share_of(pass, k, own.w, verdicts.w);
}

/// Classes differ widely in their members, so each goes to the next warp that is free. Every thread
/// of the block must call it, once the verdicts are written.
template <class Visit>
__device__ void for_claimed_classes(unsigned classes, const Visit& visit) {
  __shared__ unsigned unclaimed;
  if (threadIdx.x == 0) unclaimed = 0;
  __syncthreads();
  const auto claim = [&] {
    return __shfl_sync(kAllLanes, threadIdx.x % kWarpLanes == 0 ? atomicAdd(&unclaimed, 1) : 0, 0);
  };
#pragma unroll 1
  for (unsigned k = claim(); k < classes; k = claim()) visit(k);
}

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

}  // namespace voxseg::cuda
