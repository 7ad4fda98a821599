#pragma once

#include "cuda/ops/passes/steps.cuh"

namespace voxseg::cuda {

/// A full class's sums, in a lane's registers. They have the bits of `for_moments`, for up to
/// kMaxTermsIn32Bits members in the warp.
template <unsigned kRoom>
class FullSums {
 public:
  __device__ void add(const PaddedClass<kRoom, true>& own, Point<kRoom> x, float share) {
    unrolled<kRoom>([&](unsigned i) { x.at[i] -= own.mean[i]; });
    // From the last, so that each deviation can take the place of an offset that is done with.
    unrolled<kRoom>([&](unsigned from_last) {
      const unsigned i = kRoom - 1 - from_last;
      float z = 0;
      x.for_first(i + 1, [&](unsigned j) { z = fmaf(x.at[j], own.whitening[triangle(i) + j], z); });
      x.at[i] = bounded(z, kMaxDeviation);
    });
    take(0, weight_term(share));
    unrolled<kRoom>([&](unsigned i) {
      take(1 + i, first_term(share, x.at[i]));
      x.for_first(i + 1, [&](unsigned j) {
        take(kFirstSecond + triangle(i) + j, second_term(share, x.at[i], x.at[j]));
      });
    });
    ++added_;
  }

  /// Every lane must call it. `counters` are the class's.
  __device__ void flush(Counter* counters, const TermTable& terms) const {
    const unsigned lane = threadIdx.x % kWarpLanes;
    unrolled<(kSums + kWarpLanes - 1) / kWarpLanes>([&](unsigned round) {
      std::uint32_t totals[kWarpLanes] = {};
      unrolled<kWarpLanes>([&](unsigned i) {
        if (round * kWarpLanes + i < kSums) totals[i] = warp_sum(sums_[round * kWarpLanes + i]);
      });
      // Each bit of the lane's number halves them, which leaves it its own.
      unrolled<5>([&](unsigned bit) {
        unrolled<kWarpLanes / 2>([&](unsigned i) {
          const std::uint32_t even = totals[2 * i];
          const std::uint32_t odd = totals[2 * i + 1];
          totals[i] = (lane >> bit & 1) != 0 ? odd : even;
        });
      });
      const unsigned index = round * kWarpLanes + lane;
      const unsigned place = index < kFirstSecond ? index : index - kRoom + terms.channels;
      if (index < kFirstSecond ? index <= terms.channels : place < terms.stride())
        atomicAdd(counters + place, widen(totals[0] - added_ * kWarpLanes * shift_of(index)));
    });
  }

 private:
  static constexpr unsigned kFirstSecond = 1 + kRoom;
  static constexpr unsigned kSums = kFirstSecond + triangle(kRoom);

  /// What rounding subtracts from a term. That is undone here, and made up for once, at the end.
  __device__ static std::uint32_t shift_of(unsigned index) {
    const auto in = [](float unit) { return bits_of(kRoundingShift / (unit / kWholeShare)); };
    return index == 0 ? in(kWeightUnit)
                      : (index < kFirstSecond ? in(kFirstMomentUnit) : in(kSecondMomentUnit));
  }

  __device__ void take(unsigned index, std::uint32_t term) {
    sums_[index] += term + shift_of(index);
  }

  std::uint32_t sums_[kSums] = {};
  std::uint32_t added_ = 0;
};

}  // namespace voxseg::cuda
