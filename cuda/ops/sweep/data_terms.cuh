// Two ways for the fast sweep to find a move's gain, the fall in the data term. `Samples` starts
// a cell's loads, `prepare` leaves one float for each voxel of a quad before any is decided, and
// `gain` finishes from it.
#pragma once

#include "cuda/ops/passes/full_class.cuh"
#include "cuda/ops/sweep/cell_priors.cuh"

namespace voxseg::cuda {

/// A move's labels, at one of a cell's voxels.
struct Offer {
  unsigned voxel;
  std::uint32_t current;
  std::uint32_t proposed;
};

/// The float is the sample, as the move brings both classes' terms.
template <class Sample>
struct OneChannel {
  struct Samples {
    __device__ Samples(const PassArguments& arguments, std::uint64_t voxel) {
      const auto* cell = static_cast<const Sample*>(arguments.samples.samples.data) + voxel;
      // Not as a stream: the compiler puts off the later parts, whose line would be gone by then.
#pragma unroll
      for (unsigned i = 0; i < sizeof(Sample); ++i)
        parts[i] = __ldg(reinterpret_cast<const uint4*>(cell) + i);
    }
    __device__ float operator[](unsigned i) const {
      return sizeof(Sample) == sizeof(float) ? float_of(word_of(parts[i / 4], i % 4))
                                             : code_of(word_of(parts[i / 8], i / 2 % 4), i % 2);
    }

    uint4 parts[sizeof(Sample)];
  };

  __device__ void load(const TermTable& /*terms*/) {}

  template <class Priors>
  __device__ void prepare(const PassArguments& arguments, const Samples& samples,
                          const Priors& /*priors*/, unsigned quad, std::uint32_t /*labels*/,
                          const std::uint32_t* /*spreads*/, float* prepared) const {
    unrolled<4>([&](unsigned i) {
      prepared[i] = clamp_to(arguments.samples.windows[0], samples[4 * quad + i]);
    });
  }

  template <class Priors>
  __device__ static float gain(const Costs& costs, const Priors& priors, const Move& move,
                               Offer offer, float sample) {
    return with_priors(costs, priors, offer.current, offer.voxel, cost(move.from, sample)) -
           with_priors(costs, priors, offer.proposed, offer.voxel, cost(move.to, sample));
  }
};

/// The float is the gain itself. An instance lives in shared memory.
class FewChannels {
  using Four = Point<kMostFastChannels>;

 public:
  /// They would not all fit the registers, so each quad is loaded when it is prepared.
  struct Samples {
    __device__ Samples(const PassArguments& arguments, std::uint64_t voxel) : first(voxel) {
      const ClampedSamples& voxels = arguments.samples;
      Four::for_first(arguments.terms.channels, [&](unsigned channel) {
        prefetch(static_cast<const float*>(voxels.samples.data) + channel * voxels.plane + voxel);
      });
    }
    std::uint64_t first;
  };

  /// Every thread of the block must call it, and then synchronise.
  __device__ void load(const TermTable& terms) {
    for (unsigned label = threadIdx.x; label <= terms.classes; label += kBlockThreads) {
      Padded padded{};
      padded.own.normaliser() = -INFINITY;
      if (label != kOutside) padded.own = {terms, label - 1};
      classes_[label] = padded;
    }
  }

  template <class Priors>
  __device__ void prepare(const PassArguments& arguments, const Samples& samples,
                          const Priors& priors, unsigned index, std::uint32_t labels,
                          const std::uint32_t* spreads, float* prepared) const {
    const ClampedSamples& voxels = arguments.samples;
    const std::uint64_t voxel = samples.first + 4 * index;
    Four points[4] = {};
    Four::for_first(arguments.terms.channels, [&](unsigned channel) {
      // Not as a stream: the cell's other quads lie in the same line.
      const float4 four = __ldg(reinterpret_cast<const float4*>(
          static_cast<const float*>(voxels.samples.data) + channel * voxels.plane + voxel));
      const float quad[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (unsigned i = 0; i < 4; ++i)
        points[i].at[channel] = clamp_to(voxels.windows[channel], quad[i]);
    });
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const std::uint32_t label = byte_of(labels, i);
      const auto in_all = [&](std::uint32_t own) {
        return with_priors(arguments, priors, own, 4 * index + i, cost_of(own, points[i]));
      };
      prepared[i] = in_all(label) - in_all(propose(spreads[i], label, arguments.terms.classes));
    }
  }

  template <class Priors>
  __device__ static float gain(const Costs& /*costs*/, const Priors& /*priors*/,
                               const Move& /*move*/, Offer /*offer*/, float prepared) {
    return prepared;
  }

 private:
  /// Five quads long, so that neighbouring classes lie in other banks.
  struct __align__(16) Padded {
    FullClass<kMostFastChannels> own;
  };
  static_assert(sizeof(Padded) == 5 * sizeof(float4));

  __device__ float cost_of(std::uint32_t label, const Four& x) const {
    const Padded padded = classes_[label];
    return cost(padded.own.table(), 0, x);
  }

  Padded classes_[kMaxClasses + 1];
};

}  // namespace voxseg::cuda
