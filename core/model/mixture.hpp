#pragma once

#include <vector>

#include "core/base/triangle.hpp"
#include "core/model/intensity_statistics.hpp"
#include "core/model/options.hpp"
#include "core/model/terms.hpp"
#include "core/ops/passes/moments.hpp"

namespace voxseg {

/// A Gaussian mixture while it is being fitted. It gives the passes their tables, and does the
/// M-step from the moments that they return.
class Mixture {
 public:
  /// Gives `start` the shape of `covariance`. The statistics must outlive the mixture.
  Mixture(Model start, Covariance covariance, const IntensityStatistics& statistics);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const IntensityStatistics& statistics() const { return *statistics_; }
  [[nodiscard]] double sd(std::size_t k, std::size_t channel) const;

  [[nodiscard]] ClassTerms terms(Weights weights) const;
  /// The table for `nearest_moments`. It is diagonal, and has the metric of k-means.
  [[nodiscard]] ClassTerms kmeans_terms() const;
  /// A table in which the cheapest class is the one with the nearest mean.
  [[nodiscard]] ClassTerms distance_terms() const;

  /// The M-step, from moments taken under `terms`. A class that has lost its voxels keeps its mean
  /// and shape, so that it can win some back.
  void reestimate(const Moments& moments, const TermTable& terms);

  /// Nats per voxel, from `mixture_moments` under `terms`. Densities are per standard deviation of
  /// each whole channel, so the figure does not depend on the input's units.
  [[nodiscard]] double log_likelihood(const Moments& moments, const ClassTerms& terms) const;

 private:
  [[nodiscard]] Triangle covariance_of(const Gaussian& gaussian) const;
  void set_covariance(Gaussian& gaussian, const Triangle& covariance) const;

  Model model_;
  Covariance covariance_;
  const IntensityStatistics* statistics_;
};

/// Classes at `means`, in sample units, as wide as the whole image and equally likely.
Model model_around(const std::vector<std::vector<double>>& means,
                   const IntensityStatistics& statistics);

/// The model, with the weighted mean of its covariances for each class.
Model pooled(Model model);

Model equally_likely(Model model);

/// The sum of the voxels' data terms in nats, from `label_moments` under terms without weights.
double data_energy(const Moments& moments, const ClassTerms& terms);

}  // namespace voxseg
