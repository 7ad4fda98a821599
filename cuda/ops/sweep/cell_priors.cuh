// Three ways for a tuned sweep to have a cell's priors. Each is made from the cell's first voxel,
// and `code(label, i)` is a label's prior at voxel i. Being outside may have any.
#pragma once

#include <type_traits>

#include "cuda/ops/sweep/neighbours.cuh"

namespace voxseg::cuda {

struct NoPriors {
  __device__ NoPriors(const Costs& /*costs*/, std::uint64_t /*voxel*/) {}
};

template <class Priors>
constexpr bool kAreGiven = !std::is_same_v<Priors, NoPriors>;

/// Up to kRoom classes' priors, in registers.
template <unsigned kRoom>
class HeldPriors {
 public:
  __device__ HeldPriors(const Costs& costs, std::uint64_t voxel) {
    unrolled<kRoom>([&](unsigned k) {
      // A class that only fills the room reads the first one's, and is never chosen.
      const unsigned own = k < costs.terms.classes ? k : 0;
      codes_[k] =
          __ldcs(reinterpret_cast<const uint4*>(costs.priors + own * costs.samples.plane + voxel));
    });
  }

  /// For a `k` that the compiler knows.
  __device__ PriorCode of_class(unsigned k, unsigned i) const {
    return static_cast<PriorCode>(byte_of(word_of(codes_[k], i / 4), i % 4));
  }

  __device__ PriorCode code(std::uint32_t label, unsigned i) const {
    const auto word = [&](unsigned k) { return k < kRoom ? word_of(codes_[k], i / 4) : 0; };
    const uint2 by_label{ByteVotes::group(0, word(0), word(1), word(2), i % 4),
                         ByteVotes::group(word(3), word(4), word(5), 0, i % 4)};
    return static_cast<PriorCode>(look_up_bytes(by_label, label));
  }

 private:
  uint4 codes_[kRoom];
};

/// Any number of classes. A move needs only two of their priors, which come through the cache.
class FetchedPriors {
 public:
  __device__ FetchedPriors(const Costs& costs, std::uint64_t voxel)
      : first_(costs.priors + voxel), plane_(costs.samples.plane) {}

  __device__ PriorCode code(std::uint32_t label, unsigned i) const {
    return __ldg(first_ + (max(label, 1U) - 1) * plane_ + i);
  }

 private:
  const PriorCode* first_;
  std::uint64_t plane_;
};

/// A label's cost at voxel i, given that of its samples.
template <class Priors>
__device__ float with_priors(const Costs& costs, const Priors& priors, std::uint32_t label,
                             unsigned i, float cost) {
  if constexpr (kAreGiven<Priors>) cost = with_prior(cost, priors.code(label, i), costs.prior_unit);
  return cost;
}

}  // namespace voxseg::cuda
