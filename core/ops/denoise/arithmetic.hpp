// Non-local means (Buades, Coll and Morel, 2005) over a voxel's 26 neighbours, comparing cubes of
// 3x3x3 voxels.
#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

struct Likeness {
  /// By how many bits a neighbour's weight falls for each unit of the cubes' summed excess.
  float sharpness;
  /// The part of the way to the weighted mean that a voxel goes.
  float strength;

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
  /// `correction` is the weighted sum of the neighbours' differences from the sample.
  [[nodiscard]] VOXSEG_HOST_DEVICE float finish(float sample, float correction,
                                                float weights) const {
    return fmaf(correction, strength * portable_reciprocal(1 + weights), sample);
  }
};

/// The definition. Both devices have faster forms, which share the cubes' sums between voxels.
struct Denoise : Likeness {
  static constexpr int kReach = 2;

  const float* samples;
  std::uint32_t channels;
  /// For each channel, 1 over the noise's standard deviation.
  const float* scales;
  float* results;

  /// An excess starts from this, which is minus what noise alone adds.
  [[nodiscard]] VOXSEG_HOST_DEVICE float excess_of_equals() const {
    return -2 * static_cast<float>(channels);
  }

  /// By how much two voxels differ more than by noise; 0 unless both are inside.
  [[nodiscard]] VOXSEG_HOST_DEVICE float excess(const Patch& patch, Site a, Site b) const {
    if (patch.label(a) == kOutside || patch.label(b) == kOutside) return 0;
    const float* first = samples + patch.index(a);
    const float* second = samples + patch.index(b);
    float sum = excess_of_equals();
    for (std::uint32_t i = 0; i < channels; ++i)
      sum = add_channel(sum, first[i * patch.plane], second[i * patch.plane], scales[i]);
    return sum;
  }

  /// The excesses of the three voxels round `a` along x, each with its like round `b`.
  struct RowByVoxels {
    VOXSEG_HOST_DEVICE float operator()(const Denoise& op, const Patch& patch, Site a,
                                        Site b) const {
      float row = 0;
      for (int x = -1; x <= 1; ++x) row += op.excess(patch, a + Site{x, 0, 0}, b + Site{x, 0, 0});
      return row;
    }
  };

  /// Cubes are summed along x, then y, then z. The results are written only if `is_own`.
  template <class Row = RowByVoxels>
  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site, bool is_own = true) const {
    const bool is_inside = is_own && patch.label(site) != kOutside;
    const float* own = samples + (is_own ? patch.index(site) : 0);
    Point<kMaxChannels> correction;
    for (std::uint32_t i = 0; i < channels; ++i) correction.at[i] = 0;
    float weights = 0;
    for (int neighbour = 0; neighbour < kCubeVoxels; ++neighbour) {
      if (neighbour == kCubeCentre) continue;
      const Site other = site + cube_offset(neighbour);
      float cube = 0;
      for (int z = -1; z <= 1; ++z) {
        float square = 0;
        for (int y = -1; y <= 1; ++y)
          square += Row{}(*this, patch, site + Site{0, y, z}, other + Site{0, y, z});
        cube += square;
      }
      if (!is_inside || patch.label(other) == kOutside) continue;
      const float share = weight(cube);
      weights += share;
      const float* next = samples + patch.index(other);
      for (std::uint32_t i = 0; i < channels; ++i)
        correction.at[i] =
            fmaf(share, next[i * patch.plane] - own[i * patch.plane], correction.at[i]);
    }
    for (std::uint32_t i = 0; is_own && i < channels; ++i)
      results[i * patch.plane + patch.index(site)] =
          finish(own[i * patch.plane], correction.at[i], weights);
  }
};

void on_cpu(const Denoise& op, const Slab& slab);
void on_gpu(const Denoise& op, const Slab& slab);

}  // namespace voxseg
