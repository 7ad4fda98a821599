// Two ways for the fast sweep to find a move's gain, the fall in the data term. `prepare` leaves
// one float for each of four voxels before any is decided, and `gain` finishes from it.
#pragma once

#include "cuda/full_class.cuh"
#include "cuda/neighbours.cuh"

namespace voxseg::cuda {

/// The float is the sample, as the move brings both classes' terms.
template <class Sample>
struct OneChannel {
  __device__ void load(const TermTable& /*terms*/) {}

  __device__ void prepare(const PassArguments& arguments, std::uint64_t voxel,
                          const std::uint32_t* /*labels*/, const std::uint32_t* /*spreads*/,
                          float* prepared) const {
    load_quad(static_cast<const Sample*>(arguments.voxels.samples) + voxel, prepared);
#pragma unroll
    for (unsigned i = 0; i < 4; ++i)
      prepared[i] = clamp_to(arguments.voxels.windows[0], prepared[i]);
  }

  __device__ static float gain(const Move& move, float sample) {
    return cost(move.from, sample) - cost(move.to, sample);
  }
};

/// The float is the gain itself. An instance lives in shared memory.
class FewChannels {
 public:
  /// Every thread of the block must call it, and then synchronise.
  __device__ void load(const TermTable& terms) {
    for (unsigned label = threadIdx.x; label <= terms.classes; label += kBlockThreads) {
      Padded padded{};
      padded.own.bias() = -INFINITY;
      if (label != kOutside) padded.own = {terms, label - 1};
      classes_[label] = padded;
    }
  }

  __device__ void prepare(const PassArguments& arguments, std::uint64_t voxel,
                          const std::uint32_t* labels, const std::uint32_t* spreads,
                          float* prepared) const {
    const DeviceVoxels& voxels = arguments.voxels;
    Four points[4] = {};
    Four::for_first(arguments.terms.channels, [&](unsigned channel) {
      float quad[4];
      load_quad(static_cast<const float*>(voxels.samples) + channel * voxels.plane + voxel, quad);
#pragma unroll
      for (unsigned i = 0; i < 4; ++i)
        points[i].at[channel] = clamp_to(voxels.windows[channel], quad[i]);
    });
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      prepared[i] = cost_of(labels[i], points[i]) -
                    cost_of(propose(spreads[i], labels[i], arguments.terms.classes), points[i]);
    }
  }

  __device__ static float gain(const Move& /*move*/, float prepared) {
    return prepared;
  }

 private:
  using Four = Point<kMostFastChannels>;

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
