#pragma once

#include <cstdint>

#include "core/math/portable.hpp"

namespace voxseg {

/// Sorts samples of any number of channels into 2^depth bins. The root is node 1, and node i has
/// the children 2 i and 2 i + 1. core/model/binning.hpp builds one.
struct KdTree {
  static constexpr unsigned kMostDepth = 7;

  struct Split {
    std::uint32_t channel;
    float threshold;
  };
  const Split* splits;
  std::uint32_t depth;

  /// Channel i's sample is `samples[i * stride]`.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t bin(const float* samples,
                                                     std::uint64_t stride = 1) const {
    std::uint32_t node = 1;
    for (std::uint32_t level = 0; level < depth; ++level)
      node = 2 * node + (samples[splits[node].channel * stride] > splits[node].threshold ? 1 : 0);
    return node - (1U << depth);
  }
};

/// The bin of a sample that is no evidence for any class.
constexpr std::uint8_t kNoBin = 255;

}  // namespace voxseg
