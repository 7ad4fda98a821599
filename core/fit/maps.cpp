#include "core/fit/maps.hpp"

#include <algorithm>
#include <cmath>

#include "core/ops/mask/mask.hpp"
#include "core/ops/outliers/outliers.hpp"
#include "core/ops/rims/rims.hpp"

namespace voxseg {
namespace {

/// k-means takes its classes for round, and all of one width.
double bits_per_distance(const Mixture& mixture, const TermTable& terms) {
  double inertia = 0;
  for (std::uint32_t k = 0; k < terms.classes; ++k) {
    for (std::uint32_t i = 0; i < terms.channels; ++i) {
      const double z =
          mixture.sd(k, i) / mixture.survey().calibrations[i].scale * terms.metric()[i];
      inertia += mixture.model().classes[k].weight * z * z;
    }
  }
  return std::min(kLog2E * terms.channels / (2 * inertia), 1e20);
}

/// Between two pure classes d standard deviations apart, the log of the odds grows by d for each
/// one. That a mixed voxel is mostly the one or the other is less sure: it grows by about 1.7.
double inverse_temperature_of_mixes(const TermTable& terms) {
  float least = INFINITY;
  for (std::uint32_t k = 0; k < terms.classes; ++k) {
    Point<kMaxChannels> mean;
    std::copy_n(terms.mean(k), terms.channels, std::begin(mean.at));
    for (std::uint32_t other = 0; other < k; ++other)
      least = std::min(least, cost(terms, other, mean) - terms.normaliser(other));
  }
  return std::clamp(1.7 / std::sqrt(2 * least / kLog2E), 1e-20, 1.0);
}

}  // namespace

std::uint64_t settle_outliers(const Task& task, const Model& model) {
  if (task.survey.is_histogram && !task.scan.has_floats()) {
    std::uint64_t within = 0;
    for (const auto& [value, count] : task.survey.values) within += count;
    if (within == task.survey.inside_voxels) return 0;
  }
  const auto [darkest, brightest] = std::ranges::minmax_element(
      model.classes, {}, [](const Gaussian& gaussian) { return gaussian.mean.front(); });
  return label_outliers(task.scan, task.survey.windows(),
                        static_cast<Label>(darkest - model.classes.begin() + 1),
                        static_cast<Label>(brightest - model.classes.begin() + 1));
}

Volume<Label> without_rims(const Task& task, const Model& pure) {
  Scan scan = task.scan;
  const int thickest = task.options.rims.value_or(1);
  // A rim is as wide in millimetres along each axis, but at least a voxel.
  const NeighbourWeights weights = neighbour_weights(scan.grid, 6);
  const auto along = [&](int weight) {
    return std::max((thickest * weight + kFullWeight / 2) / kFullWeight, 1);
  };
  const ClassTerms terms(pure, scan.calibrations, Weights::left_out);
  // A wide rim can have a layer of each class that lies between.
  for (int round = 0; round < std::min(thickest, 2); ++round) {
    scan.labels =
        dissolve_layers(scan, find_layers(scan, task.survey.windows(), terms,
                                          {along(weights.x), along(weights.y), along(weights.z)},
                                          static_cast<Label>(task.options.last_rim_class)));
  }
  return scan.labels;
}

Mixes mixes_of(const Scan& scan, const Survey& survey, const Model& pure, bool has_anatomy) {
  return find_mixes(scan, survey.windows(), ClassTerms(pure, scan.calibrations, Weights::left_out),
                    neighbour_weights(scan.grid, 26), !has_anatomy);
}

void make_whole(std::span<float> fractions, const Scan& scan, const Region& region,
                const Places& places) {
  Volume<Label> own = with_own_labels(scan).labels;
  paint(~region, kOutside, own);
  const Buffer<Label> labels = scan.queue->take(std::move(own));
  for_pieces(labels.size(), kVoxelsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      for (std::size_t k = 0; labels[i] != kOutside && k < places.size(); ++k) {
        if (places[k] != kNoPlace)
          fractions[places[k] * labels.size() + i] = labels[i] == k + 1 ? 1 : 0;
      }
    }
  });
}

PosteriorVolumes posteriors_of(const Task& task, const Labelled& labelled, const Scan& chose,
                               const Volume<Label>& final_labels, const Places& places) {
  const Mixture& mixture = labelled.mixture;
  const Stage stage = task.options.stop_after;
  const ClassTerms terms =
      stage == Stage::kmeans
          ? mixture.distance_terms()
          : mixture.terms(stage == Stage::em ? task.em_weights() : Weights::left_out);
  SweepRule rule = first_sweep_rule(chose.grid, {.neighbors = task.options.mrf.neighbors,
                                                 .beta = stage == Stage::mrf ? labelled.beta : 0});
  if (stage == Stage::kmeans) {
    rule.inverse_temperature = static_cast<float>(bits_per_distance(mixture, terms));
  } else if (task.options.partial_volume) {
    rule.inverse_temperature = static_cast<float>(inverse_temperature_of_mixes(terms));
  }
  return find_posteriors(
      {chose, task.survey.windows(), stage == Stage::kmeans ? Priors{} : task.priors}, terms, rule,
      final_labels, places);
}

}  // namespace voxseg
