#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/ops/bias/bias.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {

/// A smooth factor on each channel, as core/ops/bias evaluates it.
class BiasField {
 public:
  /// It is 1 everywhere, and will be fitted at `voxels`.
  BiasField(const Scan& scan, const VoxelList& voxels);

  /// Divides it out of a channel's samples at those voxels.
  void correct(std::size_t channel, std::span<const float> samples, std::span<float> into) const;

  /// One Gauss-Newton step on the terms up to `degree`, towards classes that are each the same
  /// everywhere. It takes the corrected samples, and labels that are kOutside where a voxel is not
  /// to count. Returns the root mean square of the change, as a part of the field.
  double refine(std::size_t channel, std::span<const float> corrected,
                std::span<const Label> labels, int degree);

  /// The least and the greatest factor at those voxels.
  [[nodiscard]] std::array<double, 2> range(std::size_t channel) const;

  /// One for each channel.
  [[nodiscard]] std::span<const BiasPolynomial> polynomials() const { return polynomials_; }

 private:
  using Terms = std::array<float, kBiasTerms>;

  std::vector<BiasPolynomial> polynomials_;
  /// At each voxel: the polynomial's terms, and for each channel the field.
  std::vector<Terms> terms_;
  std::vector<std::vector<float>> factors_;
};

}  // namespace voxseg
