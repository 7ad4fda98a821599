#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// Writes the labels, but kOutside where the mask is 0 or, if it is inverted, where it is not.
struct KeepWhere {
  static constexpr const char* kName = "masking";

  const Label* mask;
  bool is_inverted;
  Label* kept;

  [[nodiscard]] static Cost cost() { return {40, 40}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE Label kept_of(Label label, Label mark) const {
    return (mark != 0) != is_inverted ? label : kOutside;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    kept[index] = kept_of(patch.labels[index], mask[index]);
  }
};

void on_gpu(const KeepWhere& op, const Slab& slab);

/// Counts the voxels that are inside, and flags their bands of rows (core/device/domain.hpp).
struct CountInside {
  static constexpr const char* kName = "counting the voxels inside";

  std::uint8_t* is_occupied;
  std::uint32_t height;
  std::uint32_t band_bits;

  [[nodiscard]] static Cost cost() { return {30, 30}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t band_of(Site in_volume) const {
    return (std::uint64_t{height} * in_volume.z + in_volume.y) >> band_bits;
  }
};

void on_cpu(const CountInside& op, const Slab& slab);
void on_gpu(const CountInside& op, const Slab& slab);

}  // namespace voxseg
