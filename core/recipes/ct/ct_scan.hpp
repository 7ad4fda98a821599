#pragma once

#include "core/ops/filter/filter.hpp"
#include "core/ops/parts/parts.hpp"

namespace voxseg {

/// A voxel below this, in HU, holds more air than tissue.
constexpr int kHalfAir = -500;
/// Where lung gives way to tissue, in HU.
constexpr int kDensestLung = -260;

/// A patient's directions, in the order of the RAS axes.
enum class Towards : std::size_t { right, anterior, superior };

/// The voxels inside that have this value.
Region exactly(const Scan& scan, double value);

/// A scan in Hounsfield units, with less noise, and the sizes by which its anatomy is judged. These
/// are a human's, and shrink with a body that is under 150 mm across.
class CtScan {
 public:
  explicit CtScan(const Scan& scan);

  [[nodiscard]] const Scan& scan() const { return scan_; }

  /// The standard deviation of its noise before any blur, in HU.
  [[nodiscard]] double noise() const { return noise_; }

  /// The value that lies `margin` above air, or further where noise has spread that.
  [[nodiscard]] int above_air(int margin) const;

  /// The voxels with data. A fill of zeros has none.
  [[nodiscard]] Region seen() const { return between(kLowest, kHighest); }

  /// The voxels with data that are from `low` to `high`.
  [[nodiscard]] Region between(int low, int high) const;
  [[nodiscard]] Region above(int low) const { return between(low, kHighest); }
  [[nodiscard]] Region below(int high) const { return between(kLowest, high); }
  /// Those up to kDensestLung, which so many rules need that it is kept.
  [[nodiscard]] const Region& airy() const { return airy_; }

  /// The region's voxels that another exceeds by 40 HU plus a quarter of their own value. It lies
  /// along an axis, and within so many millimetres.
  [[nodiscard]] Region has_brighter(const Region& region, double within_mm) const;

  /// The region's voxels that have less than half the value of another, which lies as above.
  [[nodiscard]] Region under_half_maximum(const Region& region, double within_mm) const;

  /// A human's millimetres in the scan's; and the same, but at least a voxel of a slice.
  [[nodiscard]] double length(double mm) const { return mm * unit_; }
  [[nodiscard]] double radius(double mm) const;
  [[nodiscard]] double ml(const PartSums& part) const;
  [[nodiscard]] double cm2(const PartSums& part) const;

  /// Connectivity within axial slices.
  [[nodiscard]] Links in_slices() const { return {6, axial_}; }
  [[nodiscard]] Axes slice_axes() const { return in_slices().axes(); }
  [[nodiscard]] Axes across_slices() const { return {axial_ == 0, axial_ == 1, axial_ == 2}; }
  /// The outermost voxels of each slice.
  [[nodiscard]] Region slice_edges() const { return faces_of(scan_, slice_axes()); }

  /// The region closed in its slices by a human's `mm`, with its holes filled. It gains nothing
  /// towards the edge of the view.
  [[nodiscard]] Region hull(const Region& region, double mm) const;

  /// The half-space that begins a human's `mm` from the voxel with these indices.
  [[nodiscard]] Region beyond(Towards direction, const Vector3& indices, double mm) const;

  /// What lies from `near_mm` to `far_mm` in that direction from the region, or against it if they
  /// are negative.
  [[nodiscard]] Region shadow(const Region& region, Towards direction, double near_mm,
                              double far_mm) const;

 private:
  /// The steps along the axes of a slice to voxels within a human's mm, or else to the neighbours.
  [[nodiscard]] std::vector<Site> offsets_within(double within_mm) const;

  /// The grid's axis that is nearest to a direction, and the steps along it to a human's mm.
  [[nodiscard]] std::pair<std::size_t, double> axis_towards(Towards direction) const;

  static constexpr int kLowest = -1100;
  static constexpr int kHighest = kLowest + kHighestLevel - 1;

  Scan scan_;
  std::size_t axial_;
  Vector3 spacing_;
  /// The millimetres that stand for one of a human's.
  double unit_ = 1;
  double pixel_mm_ = 0;
  /// The scan's own value for air.
  int air_ = -1000;
  double noise_ = 0;
  Volume<Level> levels_;
  Region airy_;
};

}  // namespace voxseg
