#pragma once

#include "core/math/patch.hpp"
#include "core/math/site_update.hpp"

namespace voxseg {

VOXSEG_HOST_DEVICE std::uint8_t weight_towards(NeighbourWeights weights, Site offset) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array is host-only.
  const std::uint8_t by_axes[]{0,         weights.x,  weights.y,  weights.xy,
                               weights.z, weights.xz, weights.yz, weights.xyz};
  return by_axes[(offset.x & 1) + 2 * (offset.y & 1) + 4 * (offset.z & 1)];
}

/// The labels of a voxel's 26 neighbours, with their weights.
class Neighbourhood {
 public:
  VOXSEG_HOST_DEVICE Neighbourhood(const Patch& patch, Site site, NeighbourWeights weights) {
    VOXSEG_UNROLL
    for (int i = 0; i < kCubeVoxels; ++i) {
      const Site offset = cube_offset(i);
      labels_[i] = patch.label(site + offset);
      weights_[i] = weight_towards(weights, offset);
    }
  }

  /// The weight of those that have the label.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::int32_t support(std::uint32_t label) const {
    std::int32_t sum = 0;
    for (int i = 0; i < kRoom; ++i) sum += (labels_[i] == label ? 1 : 0) * weights_[i];
    return sum;
  }

 private:
  /// A whole vector.
  static constexpr int kRoom = 32;
  Label labels_[kRoom] = {};          // NOLINT(modernize-avoid-c-arrays)
  std::uint8_t weights_[kRoom] = {};  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace voxseg
