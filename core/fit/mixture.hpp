#pragma once

#include <vector>

#include "core/base/triangle.hpp"
#include "core/fit/options.hpp"
#include "core/fit/survey.hpp"
#include "core/fit/terms.hpp"
#include "core/ops/passes/moments.hpp"

namespace voxseg {

/// The model being fitted, and the way between it and what the passes take and give.
class Mixture {
 public:
  /// Gives `start` the shape of `covariance`. The survey must outlive the mixture.
  Mixture(Model start, Covariance covariance, const Survey& survey);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Survey& survey() const { return *survey_; }
  [[nodiscard]] double sd(std::size_t k, std::size_t channel) const;

  [[nodiscard]] ClassTerms terms(Weights weights) const;
  /// For `nearest_moments`: diagonal, which is all that k-means needs, and with the metric.
  [[nodiscard]] ClassTerms kmeans_terms() const;
  /// The cheapest class is the one with the nearest mean.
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
  const Survey* survey_;
};

/// Classes at `means`, in sample units, as wide as the whole image and equally likely.
Model model_around(const std::vector<std::vector<double>>& means, const Survey& survey);

/// With the covariance that its classes have on average.
Model pooled(Model model);

/// The sum of the voxels' data terms in nats, from `label_moments` under terms without weights.
double data_energy(const Moments& moments, const ClassTerms& terms);

}  // namespace voxseg
