#include "core/registration/affine_registration.hpp"

#include <algorithm>
#include <cmath>

#include "core/ops/affine_steps/affine_steps.hpp"
#include "core/registration/transform.hpp"

namespace voxseg {
namespace {

/// A rigid map has converged once a step is this proportion of the longest that is allowed.
constexpr double kRigidTolerance = 0.003;

AffineRows rows_of(const Affine& affine) {
  AffineRows map{};
  for (std::size_t i = 0; i < 3; ++i) {
    std::ranges::copy(affine.rows[i], std::begin(map.rows[i]));
    map.rows[i][3] = affine.translation[i];
  }
  return map;
}

Affine affine_of(const AffineRows& map) {
  Affine affine;
  for (std::size_t i = 0; i < 3; ++i) {
    std::copy_n(std::begin(map.rows[i]), 3, affine.rows[i].begin());
    affine.translation[i] = map.rows[i][3];
  }
  return affine;
}

using AffineStep = std::array<double, kAffineParameters>;
constexpr unsigned kRigidParameters = 6;

/// The steps that generate rigid maps: a rotation about each axis, and a translation along it.
constexpr std::array<AffineStep, kRigidParameters> kRigidGenerators{
    {{0, 0, 0, 0, 0, 0, -1, 0, 0, 1, 0, 0},
     {0, 0, 1, 0, 0, 0, 0, 0, -1, 0, 0, 0},
     {0, -1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0},
     {0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0},
     {0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0},
     {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}};

/// The Gauss-Newton step among the generators' combinations, made exactly rigid.
Affine rigid_change(const AffineDerivatives& derivatives, Stepper<kRigidParameters>& stepper,
                    double longest) {
  NormalEquations<kRigidParameters> rigid{};
  for (unsigned k = 0; k < kRigidParameters; ++k) {
    for (unsigned a = 0; a < kAffineParameters; ++a) {
      const double weight = kRigidGenerators[k][a];
      if (weight == 0) continue;
      rigid.gradient[k] += weight * derivatives.gradient[a];
      for (unsigned l = 0; l <= k; ++l) {
        for (unsigned b = 0; b < kAffineParameters; ++b)
          rigid.hessian(k, l) += weight * derivatives.curvature(a, b) * kRigidGenerators[l][b];
      }
    }
  }
  stepper.solve(rigid, longest);
  AffineStep step{};
  for (std::size_t k = 0; k < kRigidParameters; ++k) {
    for (std::size_t a = 0; a < kAffineParameters; ++a)
      step[a] += rigid.gradient[k] * kRigidGenerators[k][a];
  }
  const Affine change = affine_of(rows_of({}).after(step.data()));
  return {rotation_of(change).rows, change.translation};
}

}  // namespace

std::vector<double> register_affines(Queue& queue, const DeviceMap& atlas,
                                     const ScatteredSamples& samples, std::span<Affine> affines,
                                     std::span<HistogramClasses> histograms,
                                     const AffineSteps& steps) {
  const Points<Float3> points(queue, samples.positions);
  queue.write<std::uint8_t>(points.bins, samples.bins);
  std::vector<AffineState> states;
  std::vector<std::vector<float>> likelihoods;
  for (std::size_t i = 0; i < affines.size(); ++i) {
    states.push_back({rows_of(affines[i]), !histograms[i].is_empty()});
    likelihoods.push_back(histograms[i].likelihoods(kSharedHistogram));
  }
  std::vector<std::uint8_t> groups;
  for (const HistogramPrior& prior : histograms.front().priors())
    groups.push_back(static_cast<std::uint8_t>(prior.group));
  const std::vector<std::int64_t> counters =
      step_affines(queue, atlas, points, joined(likelihoods),
                   {groups, steps.prior, steps.longest, steps.count}, states);

  std::vector<double> scores;
  const std::size_t size = counters.size() / affines.size();
  for (std::size_t i = 0; i < affines.size(); ++i) {
    histograms[i].m_step(std::span(&counters[i * size], size).subspan(AffineSums::kHistograms));
    affines[i] = affine_of(states[i].map);
    scores.push_back(states[i].score);
  }
  return scores;
}

std::vector<double> register_rigidly(AffineMetric& metric, std::span<Affine> maps,
                                     const RigidSteps& steps) {
  std::vector steppers(maps.size(), Stepper<kRigidParameters>{steps.most_relaxation});
  std::vector<double> scores(maps.size());
  const auto has_converged = [&](const Stepper<kRigidParameters>& stepper) {
    return stepper.last_length < kRigidTolerance * steps.longest;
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
  const AffineRows map = rows_of(affine);
  double sum = 0;
  for (unsigned i = 0; i < 9; ++i) sum += map.strain(i / 3, i % 3) * map.strain(i / 3, i % 3);
  return std::sqrt(sum / 3);
}

}  // namespace voxseg
