#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/base/image.hpp"

namespace voxseg {

/// A smooth factor on each channel, as core/math/bias.hpp evaluates it.
class BiasField {
 public:
  /// It is 1 everywhere, and will be fitted at `voxels`.
  BiasField(const Image& image, std::span<const std::size_t> voxels);

  /// Divides it out of a channel's samples at those voxels.
  void correct(std::size_t channel, std::span<const float> samples, std::span<float> into) const;

  /// One Gauss-Newton step on the terms up to `degree`, towards classes that are each the same
  /// everywhere. It takes the corrected samples, and labels that are kOutside where a voxel is not
  /// to count. Returns the root mean square of the change, as a part of the field.
  double refine(std::size_t channel, std::span<const float> corrected,
                std::span<const Label> labels, int degree);

  /// The least and the greatest factor at those voxels.
  [[nodiscard]] std::array<double, 2> range(std::size_t channel) const;

  /// The image must be in floats.
  void divide_out(Image& image, Device& device) const;

  /// A volume for each channel, on the whole grid.
  [[nodiscard]] Buffer<float> volumes(const Image& image, Device& device) const;

 private:
  using Terms = std::array<float, kBiasTerms>;

  [[nodiscard]] float zero(std::size_t channel) const {
    return table_[channel * ApplyBias::kStride + kBiasTerms];
  }

  ApplyBias stencil_;
  std::vector<float> table_;
  /// At each voxel: the polynomial's terms, and for each channel the field.
  std::vector<Terms> terms_;
  std::vector<std::vector<float>> factors_;
};

}  // namespace voxseg
