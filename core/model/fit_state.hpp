// What the stages of a fit work on. Each stage takes the state and brings it further. A copy shares
// the volumes, and can start another fit.
#pragma once

#include <optional>
#include <vector>

#include "core/model/bias_field.hpp"
#include "core/model/markov_field.hpp"
#include "core/model/memory_need.hpp"

namespace voxseg {

/// Where the classes' parameters come from before EM.
enum class Start {
  /// voxseg finds them by itself, so their order means nothing.
  automatic,
  /// A model, labels or priors give them, and their labels.
  given,
  /// An atlas has found pure samples of each class, and any bias field is divided out.
  anchored
};

/// See `dissolve_rims`.
struct RimRule {
  /// In voxels. See `FitOptions::rims`.
  std::optional<int> thickness = std::nullopt;
  /// Later classes, counted from 1, neither are a rim nor gain from one.
  int last_class = kMaxClasses;
};

struct FitState {
  /// The samples as they were read, with only the voxels inside that are to be labelled.
  Scan input;
  /// The samples that the classes describe, and the labels so far: k + 1 for class k.
  Scan scan;
  /// The voxels that are labelled but take no part in any fit. It may hold nothing.
  Volume<Label> ignored;
  /// Those of the other voxels.
  IntensityStatistics statistics;
  /// The same before any spikes were removed.
  IntensityStatistics input_statistics = statistics;

  /// It has no classes until there is a start.
  Model model = {};
  Covariance covariance = Covariance::diagonal;
  Start start = Start::automatic;
  /// Further automatic starts to try: see `starts_from_quantiles`.
  std::vector<std::vector<double>> start_quantiles = {};
  /// No fit may change the model.
  bool is_fixed = false;
  /// So many of the last classes are too small for a sample to find their means again.
  std::size_t small_classes = 0;
  /// The model describes pure voxels. After a plain fit, mixed ones have widened its classes.
  bool has_pure_classes = false;

  /// The priors are the whole of a generative model's costs, and the classes are all alike.
  bool has_costs = false;

  /// As they were given, and with their weight.
  Volume<PriorCode> prior_codes = {};
  Priors priors = {};

  /// A bias field is to be divided out.
  bool corrects_bias = false;
  std::optional<BiasEstimate> bias = std::nullopt;
  RimRule rims = {};
  /// The classes by which rims were dissolved, if they were.
  std::optional<Model> rim_model = std::nullopt;

  // What has been done to the samples of `scan`.
  bool is_clamped = false;
  bool is_despiked = false;
  bool has_own_floats = false;
  bool is_denoised = false;

  /// The Markov field's: the one given, or the one that suited the noise.
  double beta = 0;
  /// A factor on the suited one, for noise that fixed classes do not show.
  double beta_factor = 1;
  std::vector<SweepRecord> sweeps = {};
  std::uint64_t outlier_voxels = 0;

  /// The scan without the voxels that are ignored.
  [[nodiscard]] Scan fitted() const;
  /// Priors take the place of the classes' weights.
  [[nodiscard]] Weights em_weights() const {
    return priors.codes.count() == 0 ? Weights::included : Weights::left_out;
  }
};

/// The options' own, else tied for partial volume, else the start's, else full for several
/// channels.
Covariance covariance_for(const FitOptions& options, std::size_t channels,
                          const std::optional<Model>& start);

/// The first stage: it measures the intensity statistics. A fit with any other start than an
/// automatic one needs only two distinct values, and not one for each class.
FitState begin_fit(const Scan& scan, const Volume<Label>& ignored, const FitOptions& options,
                   Start start, const std::optional<Model>& model = std::nullopt);

/// With the upload, and the masks and priors that are given.
MemoryNeed memory_to_begin(const JobShape& shape);

/// Divides a field that was found elsewhere out of its own floats, if the state corrects for one.
void divide_known_bias(FitState& state, const BiasEstimate& bias);

/// The statistics of the voxels that are fitted, outliers and all.
IntensityStatistics statistics_with_outliers(const FitState& state);

/// A class that was given is no group of outliers, however small and far from the rest it is. So
/// each class of `unbounded`, which no window has cut, that lies beyond the state's windows widens
/// these, and replaces the model's own.
void take_in_classes(FitState& state, const Model& unbounded);

/// From now on, values of the one channel beyond these count as these, and are no outliers.
void clamp_intensities(FitState& state, double low, double high);

}  // namespace voxseg
