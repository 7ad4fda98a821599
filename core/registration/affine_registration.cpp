#include "core/registration/affine_registration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/terms.hpp"
#include "core/registration/transform.hpp"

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
/// A rigid map has converged once a step is this proportion of the longest that is allowed.
constexpr double kRigidTolerance = 0.003;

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

/// Over-relaxes one map's Gauss-Newton steps.
class Stepper {
 public:
  explicit Stepper(const StepParameters& parameters) : parameters_(parameters) {}

  std::vector<double> next(const Triangle& hessian, std::span<const double> gradient,
                           double longest) {
    std::vector<double> step =
        solved(hessian, gradient, std::vector(gradient.size(), parameters_.least_pivot));
    last_.resize(step.size());
    const auto product = [](const std::vector<double>& a, const std::vector<double>& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    const double length = std::sqrt(product(step, step));
    const double agreement = product(step, last_);
    if (agreement > parameters_.least_cosine * length * std::sqrt(product(last_, last_)))
      relaxation_ = std::min(parameters_.growth * relaxation_, parameters_.most_relaxation);
    if (agreement < 0) relaxation_ = std::max(relaxation_ / parameters_.decay, 1.0);
    last_ = step;
    const double factor = std::min(relaxation_, longest / std::max(length, 1e-9));
    for (double& entry : step) entry *= factor;
    last_length_ = factor * length;
    return step;
  }

  [[nodiscard]] double last_length() const { return last_length_; }

 private:
  StepParameters parameters_;
  std::vector<double> last_;
  double last_length_ = HUGE_VAL;
  double relaxation_ = parameters_.first_relaxation;
};

/// The map that a step stands for.
Affine change_of(std::span<const double> step) {
  Affine change;
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) change.rows[i][j] += step[4 * i + j] / kCoordinateUnit;
    change.translation[i] = step[4 * i + 3];
  }
  return change;
}

/// The steps that generate rigid maps: a rotation about each axis, and a translation along it.
constexpr std::array<AffineStep, 6> kRigidGenerators{{{0, 0, 0, 0, 0, 0, -1, 0, 0, 1, 0, 0},
                                                      {0, 0, 1, 0, 0, 0, 0, 0, -1, 0, 0, 0},
                                                      {0, -1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0},
                                                      {0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0},
                                                      {0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0},
                                                      {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}};

/// The Gauss-Newton step among the generators' combinations, made exactly rigid.
Affine rigid_change(const AffineDerivatives& derivatives, Stepper& stepper, double longest) {
  std::array<double, kRigidGenerators.size()> gradient{};
  Triangle hessian(gradient.size());
  for (std::size_t k = 0; k < gradient.size(); ++k) {
    for (std::size_t a = 0; a < kAffineParameters; ++a) {
      const double weight = kRigidGenerators[k][a];
      if (weight == 0) continue;
      gradient[k] += weight * derivatives.gradient[a];
      for (std::size_t l = 0; l <= k; ++l) {
        for (std::size_t b = 0; b < kAffineParameters; ++b) {
          hessian(k, l) +=
              weight * derivatives.hessian(std::max(a, b), std::min(a, b)) * kRigidGenerators[l][b];
        }
      }
    }
  }
  const std::vector<double> amounts = stepper.next(hessian, gradient, longest);
  AffineStep step{};
  for (std::size_t k = 0; k < amounts.size(); ++k) {
    for (std::size_t a = 0; a < kAffineParameters; ++a)
      step[a] += amounts[k] * kRigidGenerators[k][a];
  }
  const Affine change = change_of(step);
  return {rotation_of(change).rows, change.translation};
}

}  // namespace

std::vector<double> register_affines(AffineMetric& metric, std::span<Affine> affines,
                                     AffinePrior prior, double longest_step, int steps) {
  std::vector<Stepper> steppers(affines.size(), Stepper(kStep));
  std::vector<double> scores(affines.size());
  for (int step = 0; step < steps; ++step) {
    metric.evaluate(affines, [&](std::size_t i, AffineDerivatives derivatives) {
      const double energy = add_prior(affines[i], prior, derivatives);
      scores[i] = derivatives.mean_bits - kLog2E * energy / kIndependentSamples;
      affines[i] =
          change_of(steppers[i].next(derivatives.hessian, derivatives.gradient, longest_step)) *
          affines[i];
    });
  }
  return scores;
}

std::vector<double> register_rigidly(AffineMetric& metric, std::span<Affine> maps,
                                     const RigidSteps& steps) {
  std::vector<Stepper> steppers(maps.size(), Stepper({.most_relaxation = steps.most_relaxation}));
  std::vector<double> scores(maps.size());
  const auto has_converged = [&](const Stepper& stepper) {
    return stepper.last_length() < kRigidTolerance * steps.longest;
  };
  for (int step = 0; step < steps.most && !std::ranges::all_of(steppers, has_converged); ++step) {
    metric.evaluate(maps, [&](std::size_t i, const AffineDerivatives& derivatives) {
      scores[i] = derivatives.mean_bits;
      maps[i] = rigid_change(derivatives, steppers[i], steps.longest) * maps[i];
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
