#include "core/recipes/ct/ct_scan.hpp"

#include <cmath>

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md.
struct CtScanParameters {
  /// Slices narrower than this, in mm, are a small animal's.
  double narrowest_human = 150;
  /// Larger voxels, in a human's mm, are not blurred. They have little noise, and would lose the
  /// cortex of bones.
  double largest_blurred = 1.9;
  /// A contrast is sought at voxels so many of those mm apart, and at most so many voxels away.
  double contrast_step = 1.5;
  double most_contrast_voxels = 32;
  /// The least contrast at water, in HU.
  int least_contrast = 40;
};
constexpr CtScanParameters kCtScan;

std::size_t axial_axis(const Grid& grid) {
  const auto upwardness = [&](std::size_t axis) {
    return grid.extent.axes()[axis] == 1 ? 2 : std::abs(grid.steps[axis][2]) / grid.spacing()[axis];
  };
  return std::ranges::max(std::array<std::size_t, 3>{2, 1, 0}, {}, upwardness);
}

Site along(std::size_t axis, int steps) {
  return {axis == 0 ? steps : 0, axis == 1 ? steps : 0, axis == 2 ? steps : 0};
}

}  // namespace

CtScan::CtScan(const Scan& scan)
    : scan_(scan),
      axial_(axial_axis(scan.grid)),
      spacing_(scan.grid.spacing()),
      levels_(levels_of(scan, 1 - kLowest)) {
  for (const std::size_t axis : {(axial_ + 1) % 3, (axial_ + 2) % 3}) {
    const double side = static_cast<double>(scan.grid.extent.axes()[axis]) * spacing_[axis];
    unit_ = std::max(unit_, std::min(side / kCtScan.narrowest_human, 1.0));
    pixel_mm_ = std::max(pixel_mm_, spacing_[axis]);
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (spacing_[axis] > kCtScan.largest_blurred * unit_) continue;
    const std::array<Tap<Level>, 3> taps{{{along(axis, -1), 1}, {{}, 2}, {along(axis, 1), 1}}};
    levels_ = filtered(scan, levels_, Blur{2}, taps);
  }
}

Region CtScan::between(int low, int high) const {
  return select(scan_, levels_, static_cast<Level>(low - kLowest + 1),
                static_cast<Level>(high - kLowest + 1));
}

Region CtScan::contrasts(double within_mm, bool is_in_slice) const {
  std::vector<Tap<Level>> taps;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (is_in_slice && axis == axial_) continue;
    const auto voxels = [&](double mm) {
      return static_cast<int>(
          std::clamp(mm * unit_ / spacing_[axis] + 0.499, 1.0, kCtScan.most_contrast_voxels));
    };
    for (int steps = voxels(within_mm); steps > 0; steps -= voxels(kCtScan.contrast_step)) {
      for (const int way : {-steps, steps})
        taps.push_back({along(axis, way), is_in_slice ? Level{0} : Contrast::kOnlyHigher});
    }
  }
  constexpr Level kBase = 1 - kLowest - 4 * kCtScan.least_contrast;
  return select(scan_, filtered(scan_, levels_, Contrast{kBase}, taps), 1, 1);
}

Region CtScan::differs_in_slice(double within_mm) const {
  return contrasts(within_mm, true);
}

Region CtScan::has_brighter(double within_mm) const {
  return contrasts(within_mm, false);
}

double CtScan::radius(double mm) const {
  return std::max(mm * unit_, pixel_mm_);
}

double CtScan::ml(const PartSums& part) const {
  return static_cast<double>(part.voxels) * scan_.grid.voxel_volume_mm3() /
         (1000 * unit_ * unit_ * unit_);
}

double CtScan::cm2(const PartSums& part) const {
  return 10 * ml(part) * unit_ / spacing_[axial_];
}

}  // namespace voxseg
