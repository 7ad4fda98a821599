// A Gauss-Newton step of an affine map. The objective is in
// core/registration/affine_registration.hpp.
//
// A step is a 3 x 4 matrix P, row by row, that is applied after the present map: x + P (x / L, 1).
// The length L is kCoordinateUnit, 64 of the atlas's units, which gives all parameters a like
// scale.
#pragma once

#include "core/math/cholesky.hpp"
#include "core/math/log2_of.hpp"
#include "core/ops/registration/arithmetic.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is host-only.
namespace voxseg {

constexpr unsigned kAffineParameters = 12;
constexpr double kCoordinateUnit = AffineSums::kCoordinateUnit;

/// Neighbouring samples err together, so however many there are, they count as this many
/// independent ones against a prior. Chosen on the real heads of docs/accuracy.md.
constexpr double kIndependentSamples = 1000;

/// The derivatives of an objective by the parameters of a step.
template <unsigned kSize>
struct NormalEquations {
  double gradient[kSize];
  /// Its lower triangle, negated.
  double packed[triangle(kSize)];

  /// Needs j <= i.
  VOXSEG_HOST_DEVICE double& hessian(unsigned i, unsigned j) { return packed[triangle(i) + j]; }
  /// In either order.
  [[nodiscard]] VOXSEG_HOST_DEVICE double curvature(unsigned i, unsigned j) const {
    return packed[symmetric_index(i, j)];
  }
  VOXSEG_HOST_DEVICE static unsigned symmetric_index(unsigned i, unsigned j) {
    return i < j ? triangle(j) + i : triangle(i) + j;
  }
};

/// Those of kIndependentSamples times a metric's mean natural logarithm.
struct AffineDerivatives : NormalEquations<kAffineParameters> {
  /// From one map's counters of an `AffineSums` over so many samples.
  VOXSEG_HOST_DEVICE AffineDerivatives(const std::int64_t* counts, double samples)
      : NormalEquations(), mean_bits(static_cast<double>(counts[0]) / kTallyUnit / samples) {
    const double weight = kIndependentSamples / samples / kTallyUnit;
    // The Hessian is the sum of (g g') x (x x'), the Kronecker product of the gradient's and the
    // homogeneous coordinates' outer products. Each factor is stored as a lower triangle.
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kAffineParameters; ++a) {
      gradient[a] = weight * static_cast<double>(counts[AffineSums::kGradient + a]);
      VOXSEG_UNROLL
      for (unsigned b = 0; b <= a; ++b) {
        const unsigned entry =
            triangle(4U) * symmetric_index(a / 4, b / 4) + symmetric_index(a % 4, b % 4);
        hessian(a, b) = weight * static_cast<double>(counts[AffineSums::kHessian + entry]);
      }
    }
  }

  /// The metric's value: the mean log2 likelihood of a sample.
  double mean_bits;
};

/// Far from the optimum, Gauss-Newton overestimates the curvature. So steps are over-relaxed: each
/// is multiplied by a factor that adapts. Chosen on the real heads of docs/accuracy.md.
template <unsigned kSize>
struct Stepper {
  /// The factor grows by this while the cosine between successive steps exceeds `kLeastCosine`, and
  /// is divided by `kDecay` when they oppose.
  static constexpr double kGrowth = 1.5;
  static constexpr double kLeastCosine = 0.5;
  static constexpr double kDecay = 2;
  /// The least pivot of the Hessian's Cholesky factor. It bounds a step that the data leave open.
  static constexpr double kLeastPivot = 0.1;

  double most_relaxation = 8;
  double relaxation = 2;
  /// The last step before it was relaxed, and its length after that.
  double last[kSize]{};
  double last_length = HUGE_VAL;

  /// Leaves the step in the place of the gradient.
  VOXSEG_HOST_DEVICE void solve(NormalEquations<kSize>& equations, double longest) {
    double* step = equations.gradient;
    factorise(equations.packed, kSize, [](unsigned /*i*/) { return kLeastPivot; });
    substitute(equations.packed, kSize, step);
    double squares = 0;
    double last_squares = 0;
    double agreement = 0;
    VOXSEG_UNROLL
    for (unsigned i = 0; i < kSize; ++i) {
      squares += step[i] * step[i];
      last_squares += last[i] * last[i];
      agreement += step[i] * last[i];
      last[i] = step[i];
    }
    const double length = sqrt(squares);
    if (agreement > kLeastCosine * length * sqrt(last_squares))
      relaxation = fmin(kGrowth * relaxation, most_relaxation);
    if (agreement < 0) relaxation = fmax(relaxation / kDecay, 1.0);
    const double factor = fmin(relaxation, longest / fmax(length, 1e-9));
    VOXSEG_UNROLL
    for (unsigned i = 0; i < kSize; ++i) step[i] *= factor;
    last_length = factor * length;
  }
};

/// The standard deviations among subjects.
struct AffinePrior {
  double size_sd;
  double strain_sd;
};

/// An affine map that either processor can hold. A row ends with its translation.
struct AffineRows {
  double rows[3][4];

  [[nodiscard]] VOXSEG_HOST_DEVICE double product(unsigned i, unsigned j) const {
    return rows[i][0] * rows[j][0] + rows[i][1] * rows[j][1] + rows[i][2] * rows[j][2];
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE double squared_scale() const {
    return (product(0, 0) + product(1, 1) + product(2, 2)) / 3;
  }
  /// Entry (i, j) of the strain E.
  [[nodiscard]] VOXSEG_HOST_DEVICE double strain(unsigned i, unsigned j) const {
    return (product(i, j) / squared_scale() - (i == j ? 1 : 0)) / 2;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE AffineRows after(const double* step) const {
    AffineRows moved = *this;
    VOXSEG_UNROLL
    for (std::size_t i = 0; i < 3; ++i) {
      VOXSEG_UNROLL
      for (unsigned j = 0; j < 4; ++j) {
        for (unsigned k = 0; k < 3; ++k)
          moved.rows[i][j] += step[4 * i + k] / kCoordinateUnit * rows[k][j];
      }
      moved.rows[i][3] += step[4 * i + 3];
    }
    return moved;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE FloatAffine narrowed() const {
    const auto at = [&](unsigned i, unsigned j) { return static_cast<float>(rows[i][j]); };
    const auto row = [&](unsigned i) { return Float3{at(i, 0), at(i, 1), at(i, 2)}; };
    return {row(0), row(1), row(2), {at(0, 3), at(1, 3), at(2, 3)}};
  }
};

/// Adds the prior's terms to the derivatives, and returns its energy in nats.
VOXSEG_HOST_DEVICE double add_prior(const AffineRows& map, AffinePrior prior,
                                    AffineDerivatives& derivatives) {
  double energy = 0;
  // A Gaussian on a quantity that is now `value`, and changes by `slope(a)` times parameter a.
  const auto add = [&](double value, double sd, const auto& slope) {
    const double precision = 1 / (sd * sd);
    energy += precision * value * value / 2;
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kAffineParameters; ++a) {
      if (slope(a) == 0) continue;
      derivatives.gradient[a] -= precision * value * slope(a);
      VOXSEG_UNROLL
      for (unsigned b = 0; b <= a; ++b) {
        if (slope(b) != 0) derivatives.hessian(a, b) += precision * slope(a) * slope(b);
      }
    }
  };
  // The parameters 0, 5 and 10 are the matrix's diagonal.
  const auto of_size = [](unsigned a) { return a % 5 == 0 ? 1 / kCoordinateUnit / 3 : 0; };
  add(log2_of(sqrt(map.squared_scale())) / kLog2E, prior.size_sd, of_size);
  VOXSEG_UNROLL
  for (unsigned entry = 0; entry < 9; ++entry) {
    const unsigned i = entry / 3;
    const unsigned j = entry % 3;
    add(map.strain(i, j), prior.strain_sd, [=](unsigned a) {
      return ((a == 4 * i + j ? 0.5 : 0) + (a == 4 * j + i ? 0.5 : 0)) / kCoordinateUnit -
             (i == j ? of_size(a) : 0);
    });
  }
  return energy;
}

}  // namespace voxseg
// NOLINTEND(modernize-avoid-c-arrays)
