#pragma once

#include <cstdint>
#include <optional>

#include "core/math/site_update.hpp"

namespace voxseg {

enum class Stage { kmeans, em, mrf };

/// `tied`: all classes share one full matrix.
enum class Covariance { full, diagonal, tied };

/// What the fits do with the few voxels that lie far beyond all the rest.
enum class Outliers { left_out, kept };

/// What is unset gets a default that suits the rest; see `with_defaults` in core/algo/anneal.hpp.
struct MrfOptions {
  Optimizer optimizer = Optimizer::metropolis;
  /// 6, 18 or 26.
  int neighbors = 26;
  /// The cost, in nats, of an unequal pair of nearest neighbours.
  std::optional<double> beta = std::nullopt;
  /// The temperature of the first sweep, and the factor from each sweep to the next.
  std::optional<double> t0 = std::nullopt;
  std::optional<double> cooling = std::nullopt;
  /// MMD's threshold, in (0, 1).
  double alpha = 0.1;
  int max_sweeps = 60;
  std::uint64_t seed = 1;
};

struct SegmentOptions {
  /// A model to start from brings its own number.
  int classes = 3;
  Stage stop_after = Stage::mrf;
  /// Unset: see `covariance_for` in core/algo/pipeline.hpp.
  std::optional<Covariance> covariance = std::nullopt;
  /// The model to start from is not fitted at all.
  bool keep_model = false;
  Outliers outliers = Outliers::left_out;
  /// Its seed also serves k-means++.
  MrfOptions mrf = {};
};

}  // namespace voxseg
