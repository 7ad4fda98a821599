// An atlas as the operations see it (core/base/atlas.hpp).
#pragma once

#include "core/math/lattice3.hpp"

namespace voxseg {

/// The probability of one kind in a cell, in parts of kFullShare.
struct alignas(2) Share {
  std::uint8_t kind;
  std::uint8_t weight;
};
constexpr std::uint8_t kFullShare = 255;

/// No atlas has more kinds.
constexpr unsigned kMostKinds = 48;

/// What the atlas and the histograms together say of a sample at a point.
struct Evidence {
  /// The sample's probability over that of the same sample anywhere.
  float ratio;
  /// The gradient of its logarithm, per millimetre.
  Float3 pull;
};

struct AtlasCells {
  const std::uint32_t* starts;
  const Share* shares;
  Lattice3 lattice;
  std::uint32_t kinds;

  /// The steps (core/device/cost.hpp) of a visit to eight cells, with their cache misses.
  static constexpr double kSteps = 5000;

  template <class Visit>
  VOXSEG_HOST_DEVICE void for_shares(std::uint32_t cell, const Visit& visit) const {
    for (std::uint32_t i = starts[cell]; i < starts[cell + 1]; ++i) {
      const Share share = shares[i];
      visit(share.kind, static_cast<float>(share.weight));
    }
  }

  /// The sum of each kind's share times its likelihood.
  [[nodiscard]] VOXSEG_HOST_DEVICE float weigh(std::uint32_t cell, const float* likelihoods) const {
    float sum = 0;
    for_shares(cell, [&](unsigned kind, float weight) { sum += weight * likelihoods[kind]; });
    return sum;
  }

  /// That, between the cells.
  [[nodiscard]] VOXSEG_HOST_DEVICE float blend(const Corners& corners,
                                               const float* likelihoods) const {
    float sum = 0;
    for (unsigned i = 0; i < 8; ++i) sum += corners.weight(i) * weigh(corners.node(i), likelihoods);
    return sum;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE Evidence evidence(const Corners& corners,
                                                     const float* likelihoods) const {
    // So many of the samples may be anything, which bounds what one can pull.
    constexpr float kStrays = 0.02F;
    Point<8> sums;
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 8; ++i) sums.at[i] = weigh(corners.node(i), likelihoods);
    const Float3 part = corners.part;
    const auto mix = [](float from, float to, float how_far) {
      return from + how_far * (to - from);
    };
    Point<4> rises;
    Point<4> along;
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 4; ++i) {
      // NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): they are under 8.
      rises.at[i] = sums.at[2 * i + 1] - sums.at[2 * i];
      along.at[i] = sums.at[2 * i] + part.x * rises.at[i];
      // NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
    }
    const float low = mix(along.at[0], along.at[1], part.y);
    const float high = mix(along.at[2], along.at[3], part.y);
    const float total = mix(low, high, part.z) + kStrays * kFullShare;
    const Float3 rise{
        mix(mix(rises.at[0], rises.at[1], part.y), mix(rises.at[2], rises.at[3], part.y), part.z),
        mix(along.at[1] - along.at[0], along.at[3] - along.at[2], part.z), high - low};
    const Float3 slope = corners.slope;
    return {total / kFullShare,
            1 / total * Float3{slope.x * rise.x, slope.y * rise.y, slope.z * rise.z}};
  }
};

/// Sorts samples into bins of about equal counts: a k-d tree, whose node i has the children 2 i and
/// 2 i + 1.
struct Quantiser {
  static constexpr unsigned kMostDepth = 7;

  struct Split {
    std::uint32_t channel;
    float border;
  };
  const Split* splits;
  std::uint32_t depth;

  /// `samples[i]` is channel i's.
  template <class Samples>
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t bin(const Samples& samples) const {
    std::uint32_t node = 1;
    for (std::uint32_t level = 0; level < depth; ++level)
      node = 2 * node + (samples[splits[node].channel] > splits[node].border ? 1 : 0);
    return node - (1U << depth);
  }
};

}  // namespace voxseg
