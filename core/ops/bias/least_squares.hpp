// The sums and evaluations that fit a bias field to a sample of voxels. They are ordered sums of
// floats, which a GPU could not give with the same bits, so they run on the host.
//
// The product of two monomials is a monomial, so the 630 entries of the normal equations need only
// the 165 moments of the voxels' positions up to twice the polynomial's degree.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/base/triangle.hpp"
#include "core/ops/bias/arithmetic.hpp"

namespace voxseg {

/// The exponents of x, y and z in each term of the polynomial, in the order of `bias_at`.
constexpr auto kBiasExponents = [] {
  std::array<std::array<int, 3>, kBiasTerms> exponents{};
  auto* next = exponents.begin();
  for (int i = 0; i <= kBiasDegree; ++i) {
    for (int j = 0; j <= i; ++j) {
      for (int k = 0; k <= j; ++k) *next++ = {kBiasDegree - i, i - j, j - k};
    }
  }
  return exponents;
}();

/// The value of each term at one voxel: a row of the design matrix.
using BiasBasis = std::array<float, kBiasTerms>;

BiasBasis bias_basis_at(const BiasFrame& frame, Site site);

/// The weighted least-squares problem of one Gauss-Newton step: see core/model/bias_field.hpp.
struct BiasEquations {
  Triangle matrix{kBiasTerms};
  std::vector<double> right_hand_side = std::vector<double>(kBiasTerms);
  /// The sum of the voxels' weights.
  double weight = 0;
};

struct BiasWeighting {
  /// No class's standard deviation counts as less than this proportion of its mean.
  double least_variation;
  /// A sample is left out beyond so many MADs from its class's median (Hampel's identifier).
  std::optional<float> most_mads;
};

/// Sums over the voxels whose label is not kOutside, at positions in the polynomial's frame. `zero`
/// is the sample that stands for the value 0.
BiasEquations sum_bias_equations(std::span<const Float3> positions, std::span<const float> samples,
                                 float zero, std::span<const Label> labels,
                                 BiasWeighting weighting);

/// The field at each voxel.
std::vector<float> evaluate_bias(std::span<const Float3> positions, const BiasPolynomial& field);

/// Divides each sample, less `zero`, by its factor.
void divide_samples(std::span<const float> samples, std::span<const float> factors, float zero,
                    std::span<float> corrected);

}  // namespace voxseg
