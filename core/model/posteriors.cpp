#include "core/model/posteriors.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg {
namespace {

/// k-means takes its classes for spherical, with one variance.
double inverse_temperature_of_kmeans(const Mixture& mixture, const TermTable& terms) {
  double inertia = 0;
  for (std::uint32_t k = 0; k < terms.classes; ++k) {
    for (std::uint32_t i = 0; i < terms.channels; ++i) {
      const double z =
          mixture.sd(k, i) / mixture.statistics().calibrations[i].scale * terms.metric()[i];
      inertia += mixture.model().classes[k].weight * z * z;
    }
  }
  return std::min(kLog2E * terms.channels / (2 * inertia), 1e20);
}

/// Between two pure classes d standard deviations apart, the log odds grow by d nats for each
/// standard deviation. It is less sure which of the two fills most of a mixed voxel.
double inverse_temperature_of_mixes(const TermTable& terms) {
  // Nats per standard deviation: the slope of the logistic function that is closest to a Gaussian's
  // cumulative distribution.
  constexpr double kProbitSlope = 1.7;
  float least = INFINITY;
  for (std::uint32_t k = 0; k < terms.classes; ++k) {
    for (std::uint32_t other = 0; other < k; ++other)
      least = std::min(least, bits_between(terms, k, other));
  }
  return std::clamp(kProbitSlope / std::sqrt(2 * least / kLog2E), 1e-20, 1.0);
}

}  // namespace

PosteriorVolumes posteriors_of(const FitState& state, const FitOptions& options,
                               const Volume<Label>& optimised_labels,
                               const Volume<Label>& final_labels, const VolumeIndices& indices) {
  const Mixture mixture(state.model, state.covariance, state.statistics);
  const Stage stage = std::max(options.stop_after, state.has_costs ? Stage::em : Stage::kmeans);
  const ClassTerms terms =
      stage == Stage::kmeans
          ? mixture.distance_terms()
          : mixture.terms(stage == Stage::em ? state.em_weights() : Weights::left_out);
  Scan scan = state.scan;
  scan.labels = optimised_labels;
  SweepRule rule = first_sweep_rule(scan.grid, {.neighbors = options.mrf.neighbors,
                                                .beta = stage == Stage::mrf ? state.beta : 0});
  if (stage == Stage::kmeans) {
    rule.inverse_temperature = static_cast<float>(inverse_temperature_of_kmeans(mixture, terms));
  } else if (options.partial_volume && !state.has_costs) {
    rule.inverse_temperature = static_cast<float>(inverse_temperature_of_mixes(terms));
  }
  return find_posteriors(
      {scan, state.statistics.windows(), stage == Stage::kmeans ? Priors{} : state.priors}, terms,
      rule, final_labels, indices);
}

}  // namespace voxseg
