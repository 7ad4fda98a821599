// Two ways for the fast sweep to find a move's gain, the fall in the data term. `prepare` leaves
// one float for each of four voxels before any is decided, and `gain` finishes from it.
#pragma once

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

/// The float is the gain itself. Every class is padded to four channels and a full W, with zeros,
/// which change no bit. An instance lives in shared memory.
class FewChannels {
 public:
  /// Every thread of the block must call it, and then synchronise.
  __device__ void load(const TermTable& terms) {
    for (unsigned label = threadIdx.x; label <= terms.classes; label += kBlockThreads) {
      Padded padded{};
      padded.bias() = label == kOutside ? -INFINITY : terms.bias(label - 1);
      const unsigned channels = label == kOutside ? 0 : terms.channels;
      Four::for_first(channels, [&](unsigned i) {
        padded.values[i] = terms.mean(label - 1)[i];
        Four::for_first(i + 1, [&](unsigned j) {
          if (terms.is_full || j == i) {
            padded.values[kMostFastChannels + triangle(i) + j] =
                terms.whitening(label - 1)[terms.is_full ? triangle(i) + j : i];
          }
        });
      });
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

  /// A TermTable of one class. Five quads long, so that neighbouring classes lie in other banks.
  struct __align__(16) Padded {
    float values[20];

    __device__ float& bias() {
      return values[kMostFastChannels + triangle(kMostFastChannels)];
    }
  };

  __device__ float cost_of(std::uint32_t label, const Four& x) const {
    const Padded padded = classes_[label];
    return cost(TermTable{padded.values, 1, kMostFastChannels, true}, 0, x);
  }

  Padded classes_[kMaxClasses + 1];
};

}  // namespace voxseg::cuda
