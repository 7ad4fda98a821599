#pragma once

#include "cuda/ops/passes/kernels.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {

/// One class in a shape that the compiler knows, so that it can lie in registers: `kChannels`
/// channels and a full W. What the class lacks of that is 0, which changes no bit.
template <unsigned kChannels>
struct FullClass {
  static constexpr unsigned kStride = kChannels + triangle(kChannels) + 1;

  FullClass() = default;

  __device__ FullClass(const TermTable& terms, unsigned k) : values{} {
    using Channels = Point<kChannels>;
    Channels::for_first(terms.channels, [&](unsigned i) {
      values[i] = terms.mean(k)[i];
      values[kStride + i] = terms.metric()[i];
      Channels::for_first(i + 1, [&](unsigned j) {
        if (terms.is_full || j == i) {
          values[kChannels + triangle(i) + j] =
              terms.whitening(k)[terms.is_full ? triangle(i) + j : i];
        }
      });
    });
    normaliser() = terms.normaliser(k);
  }

  __device__ float& normaliser() { return values[kStride - 1]; }

  /// A table in which this is class 0.
  __device__ TermTable table() const { return {values, 1, kChannels, true}; }

  float values[kStride + kChannels];
};

}  // namespace voxseg::cuda
