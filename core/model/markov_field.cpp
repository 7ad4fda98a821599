#include "core/model/markov_field.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace voxseg {
namespace {

/// Chosen on phantoms, against their truth and against a graph cut's exact optimum.
struct MarkovFieldParameters {
  /// The default beta in nats for 6, 18 and 26 neighbours. On cubic voxels each gives about the
  /// same total coupling.
  std::array<double, 3> betas{0.6, 0.25, 0.2};
  /// The noise for which those hold, as a proportion of the distance between the closest classes.
  /// Beta is proportional to the noise, within these factors.
  double usual_noise = 0.25;
  double least_factor = 0.4;
  double most_factor = 1.5;
  /// A further factor after denoising, which has done most of the smoothing.
  double denoised_factor = 0.4;

  /// The default factor on the temperature from one sweep to the next.
  double cooling = 0.85;
  /// Above this temperature a quiet sweep may be chance, the more so the smaller the volume.
  double cold_temperature = 0.1;
  /// The proportion of the voxels that may still want to change when annealing stops. For an
  /// optimiser without random numbers it is a tenth of this.
  double converged_proportion = 2e-3;

  /// Channels whose class means agree within this proportion of the least sd are the same.
  double repeat_tolerance = 1e-3;
};
constexpr MarkovFieldParameters kField;

bool has_converged(const SweepRule& rule, double changed, std::size_t classes) {
  // These draw nothing, so a quiet sweep is no chance, and what moves is progress and not noise.
  if (rule.optimizer == Optimizer::icm || rule.optimizer == Optimizer::mean_field) {
    return changed < kField.converged_proportion / 10;
  }
  // A proposal tries only one of a voxel's other labels.
  const auto tries = static_cast<double>(proposes(rule.optimizer) ? classes - 1 : 1);
  return rule.temperature <= kField.cold_temperature &&
         changed * tries < kField.converged_proportion;
}

/// Annealing goes on for some sweeps after it is cold.
int sweeps_expected(const MrfOptions& mrf, Outcome so_far, double temperature) {
  if (so_far.converged) return so_far.iterations;
  int expected = so_far.iterations + 3;
  for (; mrf.cooling < 1 && temperature > kField.cold_temperature / 2 && expected < mrf.max_sweeps;
       ++expected)
    temperature *= *mrf.cooling;
  return std::min(expected, mrf.max_sweeps);
}

void set_temperature(SweepRule& rule, double temperature) {
  // Far below this a float would be denormal, and slow.
  rule.temperature = temperature < 1e-20 ? 0 : static_cast<float>(temperature);
  rule.inverse_temperature = static_cast<float>(1 / std::max(temperature, 1e-20));
}

/// The channels that do not repeat an earlier one, as the colours of a grey picture do.
std::vector<std::size_t> distinct_channels(const Mixture& mixture) {
  const IntensityStatistics& statistics = mixture.statistics();
  std::vector<std::size_t> distinct;
  for (std::size_t i = 0; i < statistics.channels.size(); ++i) {
    const double rounding = kField.repeat_tolerance * statistics.channels[i].least_sd *
                            statistics.calibrations[i].scale;
    const auto is_repeated = [&](std::size_t earlier) {
      return std::ranges::all_of(mixture.model().classes, [&](const Gaussian& own) {
        return std::abs(own.mean[i] - own.mean[earlier]) <= rounding;
      });
    };
    if (std::ranges::none_of(distinct, is_repeated)) distinct.push_back(i);
  }
  return distinct;
}

/// The noise over the distance between the two closest classes, or nothing if it is unknown.
std::optional<double> relative_noise(const Mixture& mixture) {
  const IntensityStatistics& statistics = mixture.statistics();
  const std::vector<Gaussian>& classes = mixture.model().classes;
  if (std::ranges::none_of(statistics.channels,
                           [](const auto& own) { return own.noise.has_value(); }))
    return std::nullopt;
  const std::vector<std::size_t> channels = distinct_channels(mixture);
  double least = INFINITY;
  for (std::size_t k = 0; k < classes.size(); ++k) {
    for (std::size_t other = 0; other < k; ++other) {
      double squares = 0;
      for (const std::size_t i : channels) {
        const ChannelStatistics& own = statistics.channels[i];
        const Noise noise = own.noise.value_or(Noise{});
        // The one measure misses noise that neighbours share, and the other takes in anatomy.
        const double sd = std::max(std::sqrt(noise.fine * noise.coarse), own.least_sd);
        const double z =
            (classes[k].mean[i] - classes[other].mean[i]) / (sd * statistics.calibrations[i].scale);
        squares += z * z;
      }
      least = std::min(least, squares);
    }
  }
  return 1 / std::sqrt(least);
}

}  // namespace

NeighbourWeights neighbour_weights(const Grid& grid, int neighbors) {
  // An axis of one voxel has no neighbours, and often a spacing that means nothing.
  const Vector3 spacing = grid.spacing();
  double nearest = std::numeric_limits<double>::max();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (grid.extent.axes()[axis] > 1) nearest = std::min(nearest, spacing[axis]);
  }
  const auto weight = [&](double x, double y, double z, int needs) {
    if (neighbors < needs) return std::uint8_t{0};
    const double ratio = nearest / length({x * spacing[0], y * spacing[1], z * spacing[2]});
    // Ratios such as 1/2 fall on a tie. The small addend breaks it, however a format rounded the
    // spacing.
    return static_cast<std::uint8_t>(std::lround(kFullWeight * std::min(ratio, 1.0) + 1e-3));
  };
  return {.x = weight(1, 0, 0, 6),
          .y = weight(0, 1, 0, 6),
          .z = weight(0, 0, 1, 6),
          .xy = weight(1, 1, 0, 18),
          .xz = weight(1, 0, 1, 18),
          .yz = weight(0, 1, 1, 18),
          .xyz = weight(1, 1, 1, 26)};
}

MrfOptions with_defaults(MrfOptions options) {
  if (!options.beta)
    options.beta = kField.betas[options.neighbors == 6 ? 0 : (options.neighbors == 18 ? 1 : 2)];
  if (!options.t0) options.t0 = options.optimizer == Optimizer::icm ? 0 : 1;
  if (!options.cooling)
    options.cooling = options.optimizer == Optimizer::mean_field ? 1 : kField.cooling;
  return options;
}

double suited_beta(const MrfOptions& options, const Mixture& mixture, bool is_denoised) {
  if (options.beta) return *options.beta;
  const double noise = relative_noise(mixture).value_or(kField.usual_noise);
  // The factor is rounded to tenths, so that the scale of the input cannot change it.
  const double tenths = std::rint(
      10 * std::clamp(noise / kField.usual_noise, kField.least_factor, kField.most_factor));
  const double factor = is_denoised ? kField.denoised_factor : 1;
  return std::rint(with_defaults(options).beta.value() * factor * tenths * 1e3) / 1e4;
}

SweepRule first_sweep_rule(const Grid& grid, const MrfOptions& options) {
  constexpr std::uint32_t kDrawBits = 0xFFFFFF;
  const MrfOptions full = with_defaults(options);
  const bool is_mmd = options.optimizer == Optimizer::mmd;
  SweepRule rule{};
  rule.weights = neighbour_weights(grid, options.neighbors);
  rule.optimizer = options.optimizer;
  rule.coupling = static_cast<float>(*full.beta * kLog2E / kFullWeight);
  rule.draw_mask = is_mmd ? 0 : kDrawBits;
  rule.draw_base = is_mmd ? std::max(static_cast<std::uint32_t>(options.alpha * kDrawBits), 1U) : 1;
  rule.seed = options.seed;
  set_temperature(rule, *full.t0);
  return rule;
}

Annealing anneal(VoxelPasses& voxels, Mixture& mixture, const MrfOptions& options,
                 bool keeps_classes, const OnSweep& on_sweep) {
  const Scan& scan = voxels.scan();
  const MrfOptions mrf = with_defaults(options);
  const std::size_t classes = mixture.model().classes.size();
  const Volume<Belief> beliefs =
      beliefs_in(scan, mrf.optimizer == Optimizer::mean_field ? classes : 0);
  SweepRule rule = first_sweep_rule(scan.grid, mrf);
  const double nats_per_weight = *mrf.beta / kFullWeight;
  Annealing result;
  std::int64_t cut = 0;
  for (double temperature = *mrf.t0;
       result.outcome.iterations < mrf.max_sweeps && !result.outcome.converged;
       temperature *= *mrf.cooling, ++rule.sweep) {
    set_temperature(rule, temperature);
    const ClassTerms terms = mixture.terms(Weights::left_out);
    const SweepResult swept = sweep(voxels, terms, rule, beliefs);
    const Moments moments = voxels.label_moments(terms);
    if (!keeps_classes) mixture.reestimate(moments, terms);
    cut += swept.cut;
    const double changed = static_cast<double>(swept.changed) /
                           static_cast<double>(mixture.statistics().inside_voxels);
    result.sweeps.push_back(
        {temperature, changed,
         data_energy(moments, terms) + nats_per_weight * static_cast<double>(cut)});
    result.outcome = {result.outcome.iterations + 1, has_converged(rule, changed, classes)};
    if (on_sweep)
      on_sweep(result.outcome.iterations, sweeps_expected(mrf, result.outcome, temperature));
  }

  // Sweeps tell only by how much the pairs' energy changes, so it is counted once, at the end.
  const std::int64_t at_first = cut_weight(scan, rule.weights) - cut;
  for (SweepRecord& record : result.sweeps)
    record.energy += nats_per_weight * static_cast<double>(at_first);
  return result;
}

}  // namespace voxseg
