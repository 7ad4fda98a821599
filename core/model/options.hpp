// What a user can say about the model and its fit. docs/commands.md describes each option.
#pragma once

#include <cstdint>
#include <optional>

#include "core/math/site_update.hpp"

namespace voxseg {

enum class Stage { kmeans, em, mrf };

/// With `tied`, all classes share one full matrix.
enum class Covariance { full, diagonal, tied };

/// What the fits do with the few voxels that lie far beyond all the rest.
enum class Outliers { left_out, kept };

/// What is unset gets a default that suits the rest: see core/model/markov_field.hpp.
struct MrfOptions {
  Optimizer optimizer = Optimizer::metropolis;
  /// 6, 18 or 26.
  int neighbors = 26;
  /// The cost, in nats, of an unequal pair of nearest neighbours.
  std::optional<double> beta = std::nullopt;
  /// The temperature of the first sweep, and the factor from each sweep to the next.
  std::optional<double> t0 = std::nullopt;
  std::optional<double> cooling = std::nullopt;
  /// The threshold of modified Metropolis dynamics, in (0, 1).
  double alpha = 0.1;
  int max_sweeps = 60;
  std::uint64_t seed = 1;
};

struct FitOptions {
  /// A model or labels to start from bring their own number.
  int classes = 3;
  Stage stop_after = Stage::mrf;
  /// If it is unset, `covariance_for` in core/model/fit_state.hpp chooses.
  std::optional<Covariance> covariance = std::nullopt;
  /// The model to start from is not fitted at all.
  bool keep_model = false;
  Outliers outliers = Outliers::left_out;
  /// Its seed also serves k-means++.
  MrfOptions mrf = {};

  bool denoise = false;
  bool bias = false;
  /// The classes are estimated from the pure voxels alone.
  bool partial_volume = false;
  /// The thickest false rim to dissolve, in voxels. If it is unset, that is 1 for partial volume
  /// and for fractions.
  std::optional<int> rims = std::nullopt;
  /// From 0 to 1: see `weigh_priors`.
  double prior_weight = 0.5;

  /// The thickest rim that is dissolved in the labels.
  [[nodiscard]] int label_rims() const { return rims.value_or(partial_volume ? 1 : 0); }
};

}  // namespace voxseg
