#pragma once

#include "core/ops/filter/filter.hpp"
#include "core/ops/parts/parts.hpp"

namespace voxseg {

/// A scan in Hounsfield units, with less noise, and the sizes by which its anatomy is judged. These
/// are a human's: where the slices are under 150 mm wide, they shrink with them.
class CtScan {
 public:
  explicit CtScan(const Scan& scan);

  [[nodiscard]] const Scan& scan() const { return scan_; }

  /// The voxels with data that are from `low` to `high`.
  [[nodiscard]] Region between(int low, int high) const;
  [[nodiscard]] Region above(int low) const { return between(low, kHighest); }
  [[nodiscard]] Region below(int high) const { return between(kLowest, high); }

  // These find the voxels from which another differs by 40 HU plus a quarter of their own value. It
  // lies along an axis, and within so many millimetres.

  [[nodiscard]] Region differs_in_slice(double within_mm) const;
  [[nodiscard]] Region has_brighter(double within_mm) const;

  /// A human's millimetres in the scan's, and at least a voxel of a slice.
  [[nodiscard]] double radius(double mm) const;
  [[nodiscard]] double ml(const PartSums& part) const;
  [[nodiscard]] double cm2(const PartSums& part) const;

  /// Connectivity within axial slices.
  [[nodiscard]] Links in_slices() const { return {6, axial_}; }

 private:
  static constexpr int kLowest = -1100;
  static constexpr int kHighest = kLowest + kHighestLevel - 1;

  [[nodiscard]] Region contrasts(double within_mm, bool is_in_slice) const;

  Scan scan_;
  std::size_t axial_;
  Vector3 spacing_;
  /// The millimetres that stand for one of a human's.
  double unit_ = 0;
  double pixel_mm_ = 0;
  Volume<Level> levels_;
};

}  // namespace voxseg
