#include "core/fit/maps.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.hpp"
#include "core/fit/anneal.hpp"
#include "core/fit/preparation.hpp"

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

void dissolve_rims(Image& image, const Model& pure, const SegmentOptions& options, Device& device) {
  const int thickest = options.rims.value_or(1);
  // A rim is as wide in millimetres along each axis, but at least a voxel.
  const NeighbourWeights weights = neighbour_weights(image.grid, 6);
  const auto along = [&](int weight) {
    return std::max((thickest * weight + kFullWeight / 2) / kFullWeight, 1);
  };
  const ClassTerms terms(pure, image.calibrations, Weights::left_out);
  const FindLayers find{terms,
                        {along(weights.x), along(weights.y), along(weights.z)},
                        static_cast<Label>(options.last_rim_class)};
  // A wide rim can have a layer of each class that lies between.
  for (int round = 0; round < std::min(thickest, 2); ++round) {
    const Buffer<Label> layers = run_stencil(device, find, stencil_data(image, terms.values()), 1);
    image.labels = run_stencil(
        device, DissolveRims{},
        {.extent = image.grid.extent, .labels = image.labels.span(), .marks = layers.span()}, 1);
  }
}

Buffer<float> fractions_of(const Image& image, const Model& pure, Device& device) {
  const ClassTerms terms(pure, image.calibrations, Weights::left_out);
  return run_stencil(device, Fractions{terms, neighbour_weights(image.grid, 26)},
                     stencil_data(image, terms.values()), pure.classes.size());
}

Buffer<float> posteriors_of(const Image& image, const Mixture& mixture, PriorView priors,
                            Weights em_weights, const SegmentOptions& options, Device& device) {
  const Stage stage = options.stop_after;
  const ClassTerms terms = stage == Stage::kmeans
                               ? mixture.distance_terms()
                               : mixture.terms(stage == Stage::em ? em_weights : Weights::left_out);
  Posterior stencil{
      terms,
      first_sweep_rule(image.grid, {.neighbors = options.mrf.neighbors,
                                    .beta = stage == Stage::mrf ? options.mrf.beta : 0}),
      priors.unit, options.maps.contains(Map::posteriors)};
  StencilData data = stencil_data(image, terms.values());
  if (stage == Stage::kmeans) {
    stencil.rule.inverse_temperature = static_cast<float>(bits_per_distance(mixture, terms));
  } else {
    data.marks = priors.codes;
    if (options.partial_volume)
      stencil.rule.inverse_temperature = static_cast<float>(inverse_temperature_of_mixes(terms));
  }
  return run_stencil(device, stencil, data, stencil.keeps_classes ? stencil.shape.classes + 1 : 1);
}

void overrule_posteriors(std::span<float> posteriors, std::span<const Label> chosen,
                         std::span<const Label> labels) {
  for_pieces(labels.size(), kVoxelsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      if (labels[i] == chosen[i]) continue;
      for (std::size_t volume = 0; volume * labels.size() < posteriors.size(); ++volume)
        posteriors[volume * labels.size() + i] = volume == labels[i] ? 1 : 0;
    }
  });
}

}  // namespace voxseg
