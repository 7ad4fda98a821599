#include "core/fit/body/ct_scan.hpp"

#include <cmath>

namespace voxseg {
namespace {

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
  constexpr double kHumanMm = 150;
  for (const std::size_t axis : {(axial_ + 1) % 3, (axial_ + 2) % 3}) {
    const double side = static_cast<double>(scan.grid.extent.axes()[axis]) * spacing_[axis];
    unit_ = std::max(unit_, std::min(side / kHumanMm, 1.0));
    pixel_mm_ = std::max(pixel_mm_, spacing_[axis]);
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    // Larger voxels have little noise, and would lose the cortex of bones.
    if (spacing_[axis] > 1.9 * unit_) continue;
    const std::array<FilterTap, 3> taps{{{along(axis, -1), 1}, {{}, 2}, {along(axis, 1), 1}}};
    levels_ = filtered(scan, levels_, Blur{2}, taps);
  }
}

Region CtScan::between(int low, int high) const {
  return select(scan_, levels_, static_cast<Level>(low - kLowest + 1),
                static_cast<Level>(high - kLowest + 1));
}

Region CtScan::contrasts(double within_mm, bool is_in_slice) const {
  constexpr double kTapMm = 1.5;
  std::vector<FilterTap> taps;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (is_in_slice && axis == axial_) continue;
    const auto voxels = [&](double mm) {
      return static_cast<int>(std::clamp(mm * unit_ / spacing_[axis] + 0.499, 1.0, 32.0));
    };
    for (int steps = voxels(within_mm); steps > 0; steps -= voxels(kTapMm)) {
      for (const int way : {-steps, steps})
        taps.push_back({along(axis, way), is_in_slice ? Level{0} : Contrast::kOnlyHigher});
    }
  }
  constexpr Level kBase = 1 - kLowest - 4 * 40;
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
