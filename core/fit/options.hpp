#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/math/site_update.hpp"

namespace voxseg {

enum class Stage { kmeans, em, mrf };

/// `tied`: all classes share one full matrix.
enum class Covariance { full, diagonal, tied };

/// What the fits do with the few voxels that lie far beyond all the rest.
enum class Outliers { left_out, kept };

/// The volumes that a segmentation can give beside its labels.
enum class Map { posteriors, fractions, uncertainty, bias, corrected };

constexpr std::size_t volumes_of(Map map, std::size_t classes, std::size_t channels) {
  if (map == Map::uncertainty) return 1;
  return map == Map::posteriors || map == Map::fractions ? classes : channels;
}

/// What is unset gets a default that suits the rest; see `with_defaults` in core/fit/anneal.hpp.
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

struct PartSize {
  double amount;
  /// Otherwise it is in voxels.
  bool is_in_mm3;
};

struct SegmentOptions {
  /// A model to start from brings its own number.
  int classes = 3;
  Stage stop_after = Stage::mrf;
  /// Unset: see `covariance_for` in core/fit/pipeline.hpp.
  std::optional<Covariance> covariance = std::nullopt;
  /// The model to start from is not fitted at all.
  bool keep_model = false;
  Outliers outliers = Outliers::left_out;
  /// Its seed also serves k-means++.
  MrfOptions mrf = {};

  bool denoise = false;
  bool bias = false;
  /// The classes are those of the pure voxels alone.
  bool partial_volume = false;
  /// The thickest false rim to dissolve, in voxels. Unset: 1 for partial volume and for fractions.
  std::optional<int> rims = std::nullopt;
  /// From 0 to 1.
  double prior_weight = 0.5;
  /// The last two need `bias`.
  std::set<Map> maps = {};

  /// Rising, in the input's units. If there are any, nothing is fitted.
  std::vector<double> thresholds = {};
  /// The neighbours that join a class's voxels into parts: 6, 18 or 26.
  int connectivity = 6;
  std::optional<PartSize> min_component = std::nullopt;
  /// See `Components`.
  bool finds_components = false;
  bool numbers_components = false;

  /// For a preview: see `Segmentation::sample`.
  bool keeps_sample = false;

  /// Is told the sweeps that are done, and about how many there will be.
  std::function<void(int, int)> on_sweep = {};

  // What presets know.

  /// Values beyond these count as these. For one channel.
  std::optional<std::array<double, 2>> range = std::nullopt;
  /// Starts to try for the pure classes, the likeliest first: see `starts_from_quantiles`.
  std::vector<std::vector<double>> start_quantiles = {};
  /// Later classes, counted from 1, neither are a rim nor gain from one.
  int last_rim_class = kMaxClasses;
  bool is_brightest_first = false;
  /// None, or one for each class, from the darkest in the first channel, or from the brightest.
  std::vector<std::string> names = {};

  [[nodiscard]] int label_rims() const { return rims.value_or(partial_volume ? 1 : 0); }
};

}  // namespace voxseg
