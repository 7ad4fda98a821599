#pragma once

#include <vector>

#include "core/algo/survey.hpp"
#include "core/backend.hpp"

namespace voxseg {

/// In sample units.
struct Gaussian {
  double weight;
  double mean;
  double sd;
};

/// The classes being fitted, and the way between them and what the passes take and give.
class Mixture {
 public:
  Mixture(std::vector<Gaussian> classes, const Survey& survey);

  [[nodiscard]] const std::vector<Gaussian>& classes() const { return classes_; }

  /// A voxel's cost is -log2(weight * density), up to a constant.
  [[nodiscard]] std::vector<ClassTerm> weighted_terms() const;
  /// The same without the weights, for the Potts field, which is a prior of its own.
  [[nodiscard]] std::vector<ClassTerm> density_terms() const;
  /// The cheapest class is the one with the nearest mean.
  [[nodiscard]] std::vector<ClassTerm> distance_terms() const;

  /// The M-step, from moments taken under the weighted or the density terms. A class that has lost
  /// its voxels keeps its mean and width, so that it can win some back.
  void reestimate(const Moments& moments);

  /// Nats per voxel, from `mixture_moments` under the weighted terms. Densities are per standard
  /// deviation of the whole image, so the figure does not depend on the input's units.
  [[nodiscard]] static double log_likelihood(const Moments& moments);

 private:
  std::vector<Gaussian> classes_;
  double spread_;
  double least_sd_;
};

}  // namespace voxseg
