// From a start to the optimiser's labels: the fit to pure voxels, k-means, EM and the field.
#pragma once

#include <optional>

#include "core/fit/anneal.hpp"
#include "core/fit/bias_field.hpp"

namespace voxseg {

/// What is to be labelled, and how. The options have their covariance.
struct Task {
  /// Its labels are set, and a bias field is divided out of its samples.
  Scan scan;
  const Survey& survey;
  const SegmentOptions& options;
  Priors priors;
  Model start;
  /// The start is not the survey's own.
  bool is_guided;
  bool is_denoised;
  /// The start has pure classes, and any bias field is divided out.
  bool is_anchored = false;
  /// Voxels that take no part in a fit. It may hold nothing.
  Volume<Label> ignored = {};
  /// So many of the last classes are too small for a sample to find their means again.
  std::size_t small_classes = 0;

  /// Priors take the place of the classes' weights.
  [[nodiscard]] Weights em_weights() const {
    return priors.codes.count() == 0 ? Weights::included : Weights::left_out;
  }
};

struct Labelled {
  Mixture mixture;
  std::optional<BiasField> field;
  /// Not so after a plain fit, in which mixed voxels have widened and shifted them.
  bool has_pure_classes;
  /// The one given, or the one that suited the noise.
  double beta;
  std::vector<SweepRecord> sweeps;
};

/// Label k + 1 is class k.
Labelled label(const Task& task, Stages& stages);

}  // namespace voxseg
