#include "core/recipes/atlas/organ_classes.hpp"

#include "core/base/statistics.hpp"
#include "core/model/anchors.hpp"
#include "core/model/binning.hpp"
#include "core/model/estimators.hpp"
#include "core/model/priors.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/ops/passes/sample_passes.hpp"

namespace voxseg {
namespace {

/// Chosen on made-up organs, and on real heads under an atlas of the brain alone.
struct OrganClassParameters {
  PriorSmoothing smoothing{.blur = 0.1F, .floor = 1e-4F};
  /// The priors are scaled up so that a typical class counts as no more than so many bits against
  /// its nearest, however clean the scan is. A mixed voxel would otherwise go to any class that it
  /// happens to look like.
  double contrast_bits = 6;
};
constexpr OrganClassParameters kOrganClasses;

/// A mixture with the shape of the organ's classes, and none narrower than they are. It starts from
/// bins of equal counts.
Model background_of(const Organ& organ, const Model& classes,
                    const IntensityStatistics& statistics) {
  static_assert(kBackgroundClasses == 1 << 2);
  const std::size_t channels = statistics.channels.size();
  const std::size_t count = organ.surroundings.size() / channels;
  std::vector<double> zeros(channels);
  std::ranges::transform(statistics.calibrations, zeros.begin(), &Calibration::zero);
  Mixture mixture(model_around(std::vector(kBackgroundClasses, zeros), statistics),
                  Covariance::diagonal, statistics);
  if (count > 0) {
    const Binning bins(organ.surroundings, count,
                       items_where(count, [](std::size_t /*i*/) { return true; }), 2);
    std::vector<Label> labels = map_items(count, [&](std::size_t i) {
      return static_cast<Label>(bins.bin(organ.surroundings, count, i) + 1);
    });
    SamplePasses passes(organ.surroundings, labels, std::vector(channels, kAllSamples));
    fit_labels(*passes, mixture, 4);
    fit_em(*passes, mixture);
  }
  Model model = Mixture(mixture.model(), classes.is_full ? Covariance::full : Covariance::diagonal,
                        statistics)
                    .model();
  for (Gaussian& gaussian : model.classes) {
    // A local mean lacks most of the noise that the organ's classes have.
    for (std::size_t i = 0; i < gaussian.covariance.size(); ++i)
      gaussian.covariance[i] += classes.classes.front().covariance[i];
  }
  return model;
}

/// A class without a core may look like anything, so it gets the whole scan's mean and variance,
/// and its prior alone places it.
Model classes_from_cores(const FitState& state, const Organ& organ,
                         std::vector<std::size_t>& unseen) {
  Anchors anchors(state, organ.cores);
  std::vector<double> usual(state.scan.channels());
  std::ranges::transform(state.statistics.channels, usual.begin(), &ChannelStatistics::mean);
  for (std::size_t k = 0; k < organ.cores.size(); ++k) {
    if (anchors.has(k)) continue;
    anchors.replace(k, usual);
    unseen.push_back(k);
  }
  if (unseen.size() == organ.cores.size()) throw organ_misfit("it finds no organ");
  return anchors.model();
}

void widen_to_scan(Gaussian& gaussian, bool is_full, const IntensityStatistics& statistics) {
  for (std::size_t i = 0; i < statistics.channels.size(); ++i) {
    const double sd = statistics.channels[i].sd * statistics.calibrations[i].scale;
    gaussian.covariance[diagonal_index(i, is_full)] = sd * sd;
  }
}

/// The median over the first `classes` of the distance to the nearest other class.
double typical_contrast_bits(const FitState& state, std::size_t classes) {
  const ClassTerms terms(state.model, state.statistics.calibrations, Weights::left_out);
  std::vector<double> nearest(classes, HUGE_VAL);
  for (std::uint32_t k = 0; k < classes; ++k) {
    for (std::uint32_t other = 0; other < state.model.classes.size(); ++other) {
      if (other != k) nearest[k] = std::min<double>(nearest[k], bits_between(terms, other, k));
    }
  }
  return median_of(nearest);
}

}  // namespace

void fit_organ_classes(FitState& state, const Organ& organ, const LabelTable& table,
                       double prior_weight) {
  std::vector<std::size_t> unseen;
  Model& model = state.model = classes_from_cores(state, organ, unseen);
  take_in_classes(state, model);
  for (std::size_t k = 0; k < model.classes.size(); ++k) model.classes[k].name = table.classes[k];
  std::vector<float> component_bits;
  for (Gaussian gaussian : background_of(organ, model, state.statistics).classes) {
    constexpr double kLeastWeight = 1e-9;
    component_bits.push_back(static_cast<float>(-log2_of(std::max(gaussian.weight, kLeastWeight))));
    gaussian.label = static_cast<int>(model.classes.size() + 1);
    model.classes.push_back(std::move(gaussian));
  }
  state.prior_codes = class_priors(state.scan, organ.atlas, label_classes(table),
                                   kOrganClasses.smoothing, component_bits);
  for (const std::size_t k : unseen)
    widen_to_scan(model.classes[k], model.is_full, state.statistics);
  state.priors = weigh_priors(state.prior_codes, prior_weight);
  state.priors.unit *= static_cast<float>(std::max(
      typical_contrast_bits(state, table.classes.size()) / kOrganClasses.contrast_bits, 1.0));
}

void drop_background(Job& job, FitState& state, std::size_t classes) {
  const Region organ = select(state.scan, state.scan.labels, 1, static_cast<Label>(classes));
  if (voxels_in(organ) == 0) throw organ_misfit("it finds no organ");
  const Scan labelled = masked(state.scan, organ);
  state.scan.labels = state.input.labels = labelled.labels;
  state.scan.domain = state.input.domain = labelled.domain;
  if (job.optimised_labels.count() > 0) job.optimised_labels = with_own_labels(labelled).labels;
  state.model.classes.resize(classes);
  state.prior_codes = Volume<PriorCode>(state.prior_codes.part(0, classes));
  if (state.priors.codes.count() > 0) state.priors.codes = state.prior_codes;
}

FractionMap organ_fractions(const FitState& state, const FitOptions& options) {
  FractionMap fractions = FractionMap::by_values(state, options);
  fractions.make_pure(with_neighbours(~inside_of(state.scan)));
  return fractions;
}

}  // namespace voxseg
