#include "core/registration/affine_registration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/terms.hpp"

namespace voxseg {
namespace {

/// Far from the optimum, Gauss-Newton overestimates the curvature. So steps are over-relaxed: each
/// is multiplied by a factor that adapts. Chosen on the real heads of docs/accuracy.md.
struct StepParameters {
  double first_relaxation = 2;
  double most_relaxation = 8;
  /// The factor grows by this while the cosine between successive steps exceeds `least_cosine`, and
  /// is divided by `decay` when they oppose.
  double growth = 1.5;
  double least_cosine = 0.5;
  double decay = 2;
  /// The least pivot of the Hessian's Cholesky factor. It bounds a step that the data leave open.
  double least_pivot = 0.1;
};
constexpr StepParameters kStep;

/// Entry (i, j) of E.
double strain_entry(const Affine& affine, std::size_t i, std::size_t j) {
  const double scale = affine.scale();
  return (dot(affine.rows[i], affine.rows[j]) / (scale * scale) - (i == j ? 1 : 0)) / 2;
}

/// Adds the prior's terms to the derivatives, and returns its energy in nats.
double add_prior(const Affine& affine, AffinePrior prior, AffineDerivatives& derivatives) {
  double energy = 0;
  // A Gaussian on a quantity that is now `value`, and changes by `slopes` times the step.
  const auto add = [&](double value, const AffineStep& slopes, double sd) {
    const double precision = 1 / (sd * sd);
    energy += precision * value * value / 2;
    for (std::size_t a = 0; a < kAffineParameters; ++a) {
      derivatives.gradient[a] -= precision * value * slopes[a];
      for (std::size_t b = 0; b <= a; ++b)
        derivatives.hessian(a, b) += precision * slopes[a] * slopes[b];
    }
  };
  constexpr double kSlope = 1 / kCoordinateUnit;
  AffineStep size{};
  for (std::size_t i = 0; i < 3; ++i) size[4 * i + i] = kSlope / 3;
  add(log2_of(affine.scale()) / kLog2E, size, prior.size_sd);
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) {
      AffineStep slopes{};
      slopes[4 * i + j] += kSlope / 2;
      slopes[4 * j + i] += kSlope / 2;
      for (std::size_t a = 0; i == j && a < kAffineParameters; ++a) slopes[a] -= size[a];
      add(strain_entry(affine, i, j), slopes, prior.strain_sd);
    }
  }
  return energy;
}

/// Turns one map's Gauss-Newton steps into affine changes.
class Stepper {
 public:
  Affine next(const AffineDerivatives& derivatives, double longest) {
    const std::vector<double> step = solved(derivatives.hessian, derivatives.gradient,
                                            std::vector(kAffineParameters, kStep.least_pivot));
    const auto product = [](const std::vector<double>& a, const std::vector<double>& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    const double length = std::sqrt(product(step, step));
    const double agreement = product(step, last_);
    if (agreement > kStep.least_cosine * length * std::sqrt(product(last_, last_)))
      relaxation_ = std::min(kStep.growth * relaxation_, kStep.most_relaxation);
    if (agreement < 0) relaxation_ = std::max(relaxation_ / kStep.decay, 1.0);
    last_ = step;
    const double factor = std::min(relaxation_, longest / std::max(length, 1e-9));
    Affine change;
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < 3; ++j)
        change.rows[i][j] += factor * step[4 * i + j] / kCoordinateUnit;
      change.translation[i] = factor * step[4 * i + 3];
    }
    return change;
  }

 private:
  std::vector<double> last_ = std::vector<double>(kAffineParameters);
  double relaxation_ = kStep.first_relaxation;
};

}  // namespace

std::vector<double> register_affines(AffineMetric& metric, std::span<Affine> affines,
                                     AffinePrior prior, double longest_step, int steps) {
  std::vector<Stepper> steppers(affines.size());
  std::vector<double> scores(affines.size());
  for (int step = 0; step < steps; ++step) {
    metric.evaluate(affines, [&](std::size_t i, AffineDerivatives derivatives) {
      const double energy = add_prior(affines[i], prior, derivatives);
      scores[i] = derivatives.mean_bits - kLog2E * energy / kIndependentSamples;
      affines[i] = steppers[i].next(derivatives, longest_step) * affines[i];
    });
  }
  return scores;
}

double strain_of(const Affine& affine) {
  double sum = 0;
  for (std::size_t i = 0; i < 9; ++i)
    sum += strain_entry(affine, i / 3, i % 3) * strain_entry(affine, i / 3, i % 3);
  return std::sqrt(sum / 3);
}

}  // namespace voxseg
