// Non-local means (Buades, Coll and Morel, 2005) over a voxel's 26 neighbours, comparing cubes of
// 3x3x3 voxels.
#pragma once

#include "core/math/patch.hpp"

namespace voxseg {

/// Its table has, for each channel, 1 over the noise's standard deviation.
struct Denoise {
  using Result = float;
  static constexpr int kReach = 2;

  std::uint32_t channels;
  /// By how many bits a neighbour's weight falls for each unit of the cubes' summed excess.
  float sharpness;
  /// The part of the way to the weighted mean that a voxel goes.
  float strength;

  /// An excess starts from this, which is minus what noise alone adds.
  [[nodiscard]] VOXSEG_HOST_DEVICE float excess_of_equals() const {
    return -2 * static_cast<float>(channels);
  }
  VOXSEG_HOST_DEVICE static float add_channel(float excess, float a, float b, float scale) {
    const float z = (a - b) * scale;
    return fmaf(z, z, excess);
  }
  /// Exactly 0 for cubes that are far apart, so that not even an extreme voxel leaks.
  [[nodiscard]] VOXSEG_HOST_DEVICE float weight(float cube_excess) const {
    const float bits = at_least(cube_excess, 0) * sharpness;
    const float power = portable_exp2(-bits);
    return bits < 16 ? power : 0;
  }
  /// `pull` is the weighted sum of the neighbours' differences from the sample.
  [[nodiscard]] VOXSEG_HOST_DEVICE float finish(float sample, float pull, float weights) const {
    return fmaf(pull, strength * portable_reciprocal(1 + weights), sample);
  }

  /// By how much two voxels differ more than by noise; 0 unless both are inside.
  [[nodiscard]] VOXSEG_HOST_DEVICE float excess(const Patch& patch, Site a, Site b) const {
    if (patch.label(a) == kOutside || patch.label(b) == kOutside) return 0;
    float sum = excess_of_equals();
    for (std::uint32_t i = 0; i < channels; ++i)
      sum = add_channel(sum, patch.sample(a, i), patch.sample(b, i), patch.table[i]);
    return sum;
  }

  /// Summed along x, then y, then z, so that a processor may share the sums between voxels.
  [[nodiscard]] VOXSEG_HOST_DEVICE float cube_excess(const Patch& patch, Site a, Site b) const {
    float cube = 0;
    for (int z = -1; z <= 1; ++z) {
      float square = 0;
      for (int y = -1; y <= 1; ++y) {
        float row = 0;
        for (int x = -1; x <= 1; ++x) row += excess(patch, a + Site{x, y, z}, b + Site{x, y, z});
        square += row;
      }
      cube += square;
    }
    return cube;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    Point<kMaxChannels> pull;
    for (std::uint32_t i = 0; i < channels; ++i) pull.at[i] = 0;
    float weights = 0;
    for (int neighbour = 0; neighbour < kCubeVoxels && patch.label(site) != kOutside; ++neighbour) {
      const Site other = site + cube_offset(neighbour);
      if (neighbour == kCubeCentre || patch.label(other) == kOutside) continue;
      const float own = weight(cube_excess(patch, site, other));
      weights += own;
      for (std::uint32_t i = 0; i < channels; ++i)
        pull.at[i] = fmaf(own, patch.sample(other, i) - patch.sample(site, i), pull.at[i]);
    }
    for (std::uint32_t i = 0; i < channels; ++i)
      patch.result<float>(site, i) = finish(patch.sample(site, i), pull.at[i], weights);
  }
};

}  // namespace voxseg
