// A smooth multiplicative bias field, estimated within EM (Van Leemput et al. 1999).
//
// The field is b = 2^(c . phi), for the monomials phi of the position up to degree 4. Each
// Gauss-Newton step lowers
//
//   sum over voxels of (y / b - m)^2 / s^2  +  sum over terms of lambda(degree) c^2
//
// where m and s are the mean and the standard deviation of the voxel's class. The monomials are
// centred within each class, so the field gains nothing by making one class look like another.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/ops/bias/bias.hpp"
#include "core/ops/bias/least_squares.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {

/// A fitted field for each channel.
struct BiasEstimate {
  std::vector<BiasPolynomial> fields;
  /// The least and the greatest factor at the voxels that it was fitted to.
  std::vector<std::array<double, 2>> ranges;
  /// Only a comparison with other scans of the subject can find this, and for one channel.
  std::optional<BiasDetail> detail = std::nullopt;
  std::size_t detailed_channel = 0;

  /// See core/ops/bias/bias.hpp. These take in the detail.
  void divide(const Scan& scan) const;
  [[nodiscard]] Volume<float> draw(const Scan& scan) const;
};

/// The samples that lie far from the median of their class. Each is a lesion, or an atlas has
/// misplaced it.
enum class BiasOutliers { kept, left_out };

/// The fields while they are being fitted.
class BiasField {
 public:
  /// It is 1 everywhere, and will be fitted at `voxels`.
  BiasField(const Scan& scan, const VoxelList& voxels);

  /// Divides it out of a channel's samples at those voxels.
  void correct(std::size_t channel, std::span<const float> samples, std::span<float> into) const;

  /// One step on the terms up to `degree`. It takes the corrected samples, and labels that are
  /// kOutside where a voxel is not to count. Returns the root mean square of the field's change.
  double refine(std::size_t channel, std::span<const float> corrected,
                std::span<const Label> labels, int degree,
                BiasOutliers outliers = BiasOutliers::kept);

  [[nodiscard]] std::array<double, 2> range(std::size_t channel) const;
  [[nodiscard]] std::span<const BiasPolynomial> polynomials() const { return polynomials_; }
  [[nodiscard]] BiasEstimate estimate() const;

 private:
  std::vector<BiasPolynomial> polynomials_;
  /// At each voxel: its position in the polynomials' frame, and for each channel the field.
  std::vector<Float3> positions_;
  std::vector<std::vector<float>> factors_;
};

}  // namespace voxseg
