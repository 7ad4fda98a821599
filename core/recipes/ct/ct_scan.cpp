#include "core/recipes/ct/ct_scan.hpp"

#include <cmath>

#include "core/model/noise.hpp"
#include "core/ops/sample/sample.hpp"
#include "core/recipes/ct/hounsfield.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md.
struct CtScanParameters {
  /// A body whose mean section is less than a square of this side, in mm, is a small animal's.
  double narrowest_human = 150;
  /// Larger voxels, in a human's mm, are not blurred. They have little noise, and would lose the
  /// cortex of bones.
  double largest_blurred = 1.9;
  /// A contrast is sought at voxels so many of those mm apart, and at most so many voxels away.
  double contrast_step = 1.5;
  double most_contrast_voxels = 32;
  /// The least contrast at water, in HU.
  int least_contrast = 40;
  /// The multiple of the noise that widens a margin above air. Clipping at -1024 HU raises air's
  /// mean, which no blur undoes.
  double noise_in_margin = 0.7;
  /// Noise never leaves so many equal voxels together.
  std::int64_t least_fill_voxels = 30;
};
constexpr CtScanParameters kCtScan;

std::size_t axial_axis(const Grid& grid) {
  const auto upwardness = [&](std::size_t axis) {
    return grid.extent.axes()[axis] == 1 ? 2 : std::abs(grid.steps[axis][2]) / grid.spacing()[axis];
  };
  return std::ranges::max(std::array<std::size_t, 3>{2, 1, 0}, {}, upwardness);
}

/// Padding and resampling fill with 0 by default, and that would be water. It reaches a corner.
Scan without_zero_fill(const Scan& scan, Links slices) {
  const Extent extent = scan.grid.extent;
  VoxelList corners;
  for (const std::size_t z : {std::size_t{0}, extent.z - 1}) {
    for (const std::size_t y : {std::size_t{0}, extent.y - 1}) {
      for (const std::size_t x : {std::size_t{0}, extent.x - 1})
        corners.push_back((z * extent.y + y) * extent.x + x);
    }
  }
  std::ranges::sort(corners);
  if (std::ranges::none_of(samples_at(scan.channel(0), corners), [&](float sample) {
        return std::abs(scan.calibrations.front().value(sample)) < 0.01;
      }))
    return scan;
  const Region at_edge = parts_touching(exactly(scan, 0), slices, faces_of(scan, slices.axes()));
  const Region fill = parts_where(at_edge, slices, {}, [](const PartSums& part, std::int64_t) {
    return part.voxels >= kCtScan.least_fill_voxels;
  });
  return masked(scan, inside_of(scan) - fill);
}

}  // namespace

Region exactly(const Scan& scan, double value) {
  const Calibration calibration = scan.calibrations.front();
  return samples_from(scan, calibration.sample(value - 0.01), calibration.sample(value + 0.01));
}

CtScan::CtScan(const Scan& scan)
    : scan_(scan), axial_(axial_axis(scan.grid)), spacing_(scan.grid.spacing()), airy_(scan) {
  const Scan seen = without_zero_fill(scan, in_slices());
  levels_ = levels_of(seen, 1 - kLowest);
  const std::vector<double> values = sorted_values(seen);
  air_ = static_cast<int>(std::lround(air_value(values)));
  noise_ = measure_noise(seen).front().value_or(Noise{}).fine * scan.calibrations.front().scale;
  pixel_mm_ = std::max(spacing_[(axial_ + 1) % 3], spacing_[(axial_ + 2) % 3]);
  if (const auto dense = values.end() - std::ranges::lower_bound(values, kHalfAir); dense > 0) {
    const double mm3 = static_cast<double>(seen.domain->inside_voxels()) *
                       scan.grid.voxel_volume_mm3() * static_cast<double>(dense) /
                       static_cast<double>(values.size());
    const double length = static_cast<double>(scan.grid.extent.axes()[axial_]) * spacing_[axial_];
    unit_ = std::min(std::sqrt(mm3 / length) / kCtScan.narrowest_human, 1.0);
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (spacing_[axis] <= kCtScan.largest_blurred * unit_) levels_ = blurred(scan, levels_, axis);
  }
  airy_ = below(kDensestLung);
}

int CtScan::above_air(int margin) const {
  const double spread = kCtScan.noise_in_margin * noise_;
  return air_ + static_cast<int>(std::sqrt(margin * margin + spread * spread));
}

Region CtScan::between(int low, int high) const {
  return select(scan_, levels_, static_cast<Level>(low - kLowest + 1),
                static_cast<Level>(high - kLowest + 1));
}

std::vector<Site> CtScan::offsets_within(double within_mm) const {
  std::vector<Site> offsets;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (axis == axial_) continue;
    const auto voxels = [&](double mm) {
      return static_cast<int>(
          std::clamp(mm * unit_ / spacing_[axis] + 0.499, 1.0, kCtScan.most_contrast_voxels));
    };
    for (int steps = voxels(within_mm); steps > 0; steps -= voxels(kCtScan.contrast_step)) {
      for (const int way : {-steps, steps}) offsets.push_back(along(axis, way));
    }
  }
  return offsets;
}

Region CtScan::has_brighter(const Region& region, double within_mm) const {
  constexpr Level kBase = 1 - kLowest - 4 * kCtScan.least_contrast;
  return exceeded_in(region, levels_, offsets_within(within_mm), {kBase, 4});
}

Region CtScan::under_half_maximum(const Region& region, double within_mm) const {
  constexpr Level kWater = 1 - kLowest;
  return exceeded_in(region, levels_, offsets_within(within_mm), {kWater, 1});
}

Region CtScan::hull(const Region& region, double mm) const {
  const Region grown = filled(dilated(region, radius(mm), slice_axes()), in_slices());
  return filled(region | eroded(grown - slice_edges(), radius(mm), slice_axes()), in_slices());
}

std::pair<std::size_t, double> CtScan::axis_towards(Towards direction) const {
  const auto cosine = [&](std::size_t axis) {
    return scan_.grid.steps[axis][static_cast<std::size_t>(direction)] / spacing_[axis];
  };
  const std::size_t in_slice =
      std::ranges::max((axial_ + 1) % 3, (axial_ + 2) % 3, {},
                       [&](std::size_t own) { return std::abs(cosine(own)); });
  const std::size_t axis = direction == Towards::superior ? axial_ : in_slice;
  return {axis, std::copysign(unit_ / spacing_[axis], cosine(axis))};
}

Region CtScan::beyond(Towards direction, const Vector3& indices, double mm) const {
  const auto [axis, steps] = axis_towards(direction);
  const Region rising =
      box_of(scan_, along(axis, static_cast<int>(std::ceil(indices[axis] + mm * steps))),
             size_of(scan_.grid.extent));
  return steps > 0 ? rising : ~rising;
}

Region CtScan::shadow(const Region& region, Towards direction, double near_mm,
                      double far_mm) const {
  const auto [axis, steps] = axis_towards(direction);
  const auto depth = static_cast<int>((far_mm - near_mm) * steps);
  Region cast = shifted(region, axis, static_cast<int>(near_mm * steps));
  for (int done = 0; done < std::abs(depth);) {
    const int step = std::min(done + 1, std::abs(depth) - done);
    cast = cast | shifted(cast, axis, depth < 0 ? -step : step);
    done += step;
  }
  return cast;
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
