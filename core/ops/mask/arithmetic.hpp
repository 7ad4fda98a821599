#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// Writes the labels, but kOutside where the mask is 0 or, if it is inverted, where it is not.
struct KeepWhere {
  static constexpr const char* kName = "masking";

  const Label* mask;
  bool is_inverted;
  Label* kept;

  [[nodiscard]] static Cost cost() { return {80, 80}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const Label label = patch.labels[index];
    kept[index] = (mask[index] != 0) != is_inverted ? label : kOutside;
  }
};

/// Counts the voxels that are inside, and flags their bands of rows (core/device/domain.hpp).
struct CountInside {
  static constexpr const char* kName = "counting the voxels inside";

  std::uint8_t* is_occupied;
  std::uint32_t height;
  std::uint32_t band_bits;

  [[nodiscard]] static Cost cost() { return {80, 80}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t band_of(Site in_volume) const {
    return (std::uint64_t{height} * in_volume.z + in_volume.y) >> band_bits;
  }

  VOXSEG_HOST_DEVICE std::uint32_t operator()(const Patch& patch, Site site) const {
    if (patch.labels[patch.index(site)] == kOutside) return 0;
    is_occupied[band_of(site + patch.corner)] = 1;
    return 1;
  }
};

void on_cpu(const CountInside& op, const Slab& slab);

}  // namespace voxseg
