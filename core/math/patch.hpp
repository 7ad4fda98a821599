// What a stencil sees. A stencil makes new volumes from old ones, each voxel from those within its
// `kReach`. It has a type `Result`, and a call that writes one site's results.
#pragma once

#include <cstdint>

#include "core/math/channels.hpp"
#include "core/math/label.hpp"
#include "core/math/site_update.hpp"

namespace voxseg {

struct Site {
  std::int32_t x;
  std::int32_t y;
  std::int32_t z;
};

VOXSEG_HOST_DEVICE Site operator+(Site a, Site b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}

/// A voxel and its neighbours are numbered with x running fastest.
constexpr int kCubeVoxels = 27;
constexpr int kCubeCentre = 13;

VOXSEG_HOST_DEVICE Site cube_offset(int index) {
  return {index % 3 - 1, index / 3 % 3 - 1, index / 9 - 1};
}

/// Whole rows of a volume, as one processor holds them. Sites count from its corner.
struct Patch {
  const float* samples;
  const Label* labels;
  /// Further volumes of bytes, whose meaning is the stencil's.
  const std::uint8_t* marks;
  void* results;
  /// The stencil's numbers.
  const float* table;
  /// Voxels from one volume to the next, in the samples, the marks and the results.
  std::uint64_t plane;
  Site size;
  /// Where it lies in the volume.
  Site corner;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t index(Site site) const {
    return static_cast<std::uint64_t>((std::int64_t{site.z} * size.y + site.y) * size.x + site.x);
  }
  /// What lies beyond the patch is outside.
  [[nodiscard]] VOXSEG_HOST_DEVICE Label label(Site site) const {
    const bool is_held = site.x >= 0 && site.y >= 0 && site.z >= 0 && site.x < size.x &&
                         site.y < size.y && site.z < size.z;
    return is_held ? labels[index(site)] : kOutside;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE float sample(Site site, std::uint32_t channel) const {
    return samples[channel * plane + index(site)];
  }
  VOXSEG_HOST_DEVICE void load(Site site, std::uint32_t channels, Point<kMaxChannels>& x) const {
    for (std::uint32_t channel = 0; channel < channels; ++channel)
      x.at[channel] = sample(site, channel);
  }
  template <class Result>
  [[nodiscard]] VOXSEG_HOST_DEVICE Result& result(Site site, std::uint32_t volume = 0) const {
    return static_cast<Result*>(results)[volume * plane + index(site)];
  }
  /// For a stencil whose numbers are classes of this shape.
  [[nodiscard]] VOXSEG_HOST_DEVICE TermTable terms(TermTable shape) const {
    shape.values = table;
    return shape;
  }
};

/// The labels of a voxel's 26 neighbours, with their weights.
class Neighbourhood {
 public:
  VOXSEG_HOST_DEVICE Neighbourhood(const Patch& patch, Site site, NeighbourWeights weights) {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array is host-only.
    const std::uint8_t by_axes[]{0,         weights.x,  weights.y,  weights.xy,
                                 weights.z, weights.xz, weights.yz, weights.xyz};
    for (int i = 0; i < kCubeVoxels; ++i) {
      const Site offset = cube_offset(i);
      labels_[i] = patch.label(site + offset);
      weights_[i] = by_axes[(offset.x & 1) + 2 * (offset.y & 1) + 4 * (offset.z & 1)];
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
