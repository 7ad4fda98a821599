// Fits an atlas to a scan whose affine map is known. Three estimates take turns, as in unified
// segmentation (Ashburner and Friston 2005): the classes' histograms by EM, the displacement, and
// the bias field. The atlas's schedule gives their order.
#pragma once

#include <optional>

#include "core/atlas/plausibility.hpp"
#include "core/atlas/sampled_bias.hpp"
#include "core/ops/atlas_priors/atlas_priors.hpp"
#include "core/registration/atlas_likelihood.hpp"

namespace voxseg {

/// The grid about its own centre, and in the atlas's unit. Its voxels' vectors are rounded to
/// 1/4096 of that, so that the order in which a file stores its axes cannot change the result.
Grid in_atlas_units(Grid grid, double unit_mm);

/// Turns a map from that grid into one from the given grid's millimetres to the atlas's.
Affine in_millimetres(const Affine& affine, const Grid& given, const Grid& in_units,
                      double unit_mm);

/// What a fit starts from. All that it refers to must outlive the fit.
struct AtlasFitInputs {
  /// Its grid is from `in_atlas_units`.
  const Scan& scan;
  /// It marks the voxels to leave out, and is empty if there are none.
  const Volume<Label>& ignored;
  /// The indices of the voxels that count.
  Bounds valid;
  const AtlasPyramid& atlas;
  std::span<const DeviceMap> levels;
  /// For each intensity class.
  std::span<const HistogramPrior> priors;
  /// From the scan to the atlas.
  Affine affine;
  /// See `Binning`.
  std::vector<float> tolerances = {};
};

/// The proportion of an intensity class's samples that are blank, in the histograms of a fit.
double blank_share(const HistogramClasses& histograms, std::size_t k);

class AtlasFit {
 public:
  /// Takes the coarse samples, and estimates first histograms from them.
  explicit AtlasFit(const AtlasFitInputs& inputs);
  AtlasFit(const AtlasFit&) = delete;
  AtlasFit& operator=(const AtlasFit&) = delete;

  /// From the next binning on, a blank sample is no evidence for any class. Until then it has a
  /// bin.
  void disregard_blanks() { blanks_count_ = false; }

  /// Runs the schedule's coarse steps, with or without a bias field. Returns false at once if the
  /// organ has too few samples.
  bool fit_coarsely(bool estimates_bias = true);
  void fit_finely();

  /// In place of those two, for a displacement and a bias field that are known: only the histograms
  /// are estimated. There is then no `bias_field`.
  void adopt(const DisplacementField& displacement, std::span<const BiasPolynomial> fields);

  /// See `LatticeLikelihood::by_priors`.
  [[nodiscard]] HistogramClasses by_priors(std::size_t level);
  /// How plausible the fit is now, judged at this level.
  [[nodiscard]] FitMeasures measure(std::size_t level);

  /// A last E-step and M-step, as in the schedule's last step.
  void update_histograms();
  /// From that: each sample's likeliest intensity class, or kNoClass.
  [[nodiscard]] std::vector<std::uint8_t> likeliest_classes() const;
  /// The likelihood ratios that such a step would use, each raised to its class's exponent.
  [[nodiscard]] std::vector<float> likelihoods() const;

  [[nodiscard]] const LatticeSamples& samples() const { return samples_.value(); }
  [[nodiscard]] const Binning& binning() const { return binning_.value(); }
  [[nodiscard]] const HistogramClasses& histograms() const { return histograms_; }
  /// After the coarse steps. It is 1 if none was to be estimated.
  [[nodiscard]] const BiasField& bias_field() const { return bias_.value().field(); }
  /// From the scan to the atlas.
  [[nodiscard]] Transform transform() const { return {inputs_.affine, registration_.field()}; }

  /// Frees the samples, and gives the registered atlas for use at every voxel. Its smoothed priors
  /// are those of this level of the pyramid.
  PlacedAtlas finish(std::size_t blurred_level);

 private:
  void take_samples(double spacing, std::span<const BiasPolynomial> fields = {});
  void run(const DeformationStep& step);
  void em_iteration(std::size_t level, double pseudo_counts = kSharedHistogram);
  void refine_bias(int degree);

  AtlasFitInputs inputs_;
  const Schedule& schedule_;
  HistogramClasses histograms_;
  DeformableRegistration registration_;
  std::optional<LatticeSamples> samples_;
  std::optional<LatticeLikelihood> metric_;
  std::optional<Binning> binning_;
  bool blanks_count_ = true;
  bool estimates_bias_ = true;
  /// It is fitted to the coarse samples.
  std::optional<SampledBias> bias_;
};

}  // namespace voxseg
