#pragma once

#include <algorithm>
#include <cmath>

#include "core/io/dicom/stacks.hpp"

namespace voxseg::io::dicom {

/// How far rounding may have moved the positions of a volume's slices, in millimetres.
class Tolerance {
 public:
  /// The part of a spacing by which even exact positions may be off.
  static constexpr double kJitter = 0.03;

  /// Some scanners write positions with one decimal, and most with two or more.
  explicit Tolerance(const std::vector<Slice>& slices)
      : rounding_(std::ranges::all_of(slices, has_one_decimal) ? 0.101 : 0.015),
        pixel_(length(slices.front().frame().steps[0])) {}

  /// At right angles to slices that are so far apart.
  [[nodiscard]] double along(double spacing) const {
    return std::min(0.25 * spacing, std::max(kJitter * spacing, rounding_));
  }
  /// Within their plane.
  [[nodiscard]] double across() const { return std::max(0.1 * pixel_, 1.5 * rounding_); }

  [[nodiscard]] bool are_equal(double spacing, double other) const {
    return std::abs(spacing - other) <= along(spacing);
  }

 private:
  static bool has_one_decimal(const Slice& slice) {
    return std::ranges::all_of(slice.frame().position,
                               [](double mm) { return std::abs(std::remainder(mm, 0.1)) < 1e-6; });
  }

  double rounding_;
  double pixel_;
};

}  // namespace voxseg::io::dicom
