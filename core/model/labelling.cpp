#include "core/model/labelling.hpp"

#include "core/model/estimators.hpp"
#include "core/model/priors.hpp"
#include "core/model/pure_voxels.hpp"
#include "core/model/start.hpp"
#include "core/ops/outliers/outliers.hpp"

namespace voxseg {
namespace {

/// Which of the steps run. It is derived once, and then fixed.
struct LabellingPlan {
  LabellingPlan(const FitState& state, const FitOptions& options)
      : ends_with_kmeans(options.stop_after == Stage::kmeans && !state.has_costs),
        fits_pure_voxels(state.start != Start::anchored &&
                         (state.corrects_bias || (options.partial_volume && !state.is_fixed))),
        // A pass over all voxels would let the mixed ones back in.
        keeps_classes(state.is_fixed || options.partial_volume),
        runs_kmeans(!keeps_classes &&
                    (ends_with_kmeans || (state.start == Start::automatic && !fits_pure_voxels))) {}

  [[nodiscard]] bool fits_nothing() const { return keeps_classes && !fits_pure_voxels; }

  bool ends_with_kmeans;
  bool fits_pure_voxels;
  bool keeps_classes;
  bool runs_kmeans;
};

/// Leaves each voxel with its most probable class.
void fit_intensities(const FitState& state, const LabellingPlan& plan, VoxelPasses& voxels,
                     Mixture& mixture, StageLog& stages) {
  HistogramPasses histogram(state.statistics.values);
  IntensityPasses& passes = state.statistics.is_histogram && !state.scan.has_floats()
                                ? static_cast<IntensityPasses&>(histogram)
                                : voxels;
  // k-means leaves the covariances diagonal.
  const bool needs_covariances =
      plan.runs_kmeans && state.scan.channels() > 1 && mixture.model().is_full;
  const Outcome kmeans = plan.runs_kmeans ? fit_kmeans(passes, mixture) : Outcome{};
  if (plan.ends_with_kmeans || needs_covariances) voxels.assign(mixture.distance_terms());
  if (needs_covariances) fit_labels(voxels, mixture);
  if (plan.runs_kmeans) stages.end("kmeans", kmeans);
  if (plan.ends_with_kmeans) return;
  if (!plan.keeps_classes) stages.end("em", fit_em(passes, mixture, state.em_weights()));
  voxels.assign(mixture.terms(state.em_weights()));
}

/// All the voxels inside take part.
void fit_and_label_all(FitState& state, const FitOptions& options, StageLog& stages,
                       const OnSweep& on_sweep) {
  const LabellingPlan plan(state, options);
  if (plan.fits_pure_voxels)
    stages.end(plan.ends_with_kmeans ? "kmeans" : "em", fit_pure_voxels(state));
  Mixture mixture(state.model, state.covariance, state.statistics);
  VoxelPasses voxels(state.scan, state.statistics.windows(),
                     plan.ends_with_kmeans ? Priors{} : state.priors);
  fit_intensities(state, plan, voxels, mixture, stages);

  MrfOptions mrf = options.mrf;
  mrf.beta = state.beta = suited_beta(options.mrf, mixture, state.is_denoised) *
                          (options.mrf.beta ? 1 : state.beta_factor);
  if (options.stop_after == Stage::mrf) {
    Annealing annealing = anneal(voxels, mixture, mrf, plan.keeps_classes, on_sweep);
    state.sweeps = std::move(annealing.sweeps);
    stages.end("mrf", annealing.outcome);
  } else if (plan.fits_nothing()) {
    stages.end("classify");
  }
  state.model = mixture.model();
  state.has_pure_classes = plan.keeps_classes;
}

}  // namespace

void choose_start(FitState& state, const FitOptions& options) {
  state.priors = weigh_priors(state.prior_codes, options.prior_weight);
  if (!state.model.classes.empty()) {
    if (state.start == Start::given) take_in_classes(state, state.model);
  } else if (state.prior_codes.count() > 0) {
    const Scan fitted = state.fitted();
    state.model = start_from_priors(fitted, state.statistics, state.prior_codes);
    take_in_classes(state,
                    start_from_priors(fitted, statistics_with_outliers(state), state.prior_codes));
  } else {
    state.model =
        kmeans_start(state.statistics, static_cast<std::size_t>(options.classes), options.mrf.seed);
  }
}

void fit_and_label(FitState& state, const FitOptions& options, StageLog& stages,
                   const OnSweep& on_sweep) {
  const LabellingPlan plan(state, options);
  if (state.ignored.count() == 0 || plan.fits_nothing())
    return fit_and_label_all(state, options, stages, on_sweep);

  const Scan all = state.scan;
  state.scan = state.fitted();
  // Dividing out a field would clear the voxels that are ignored.
  if (state.corrects_bias) state.scan = in_floats(state.scan);
  fit_and_label_all(state, options, stages, on_sweep);
  state.scan = all;
  if (plan.fits_pure_voxels && state.bias) divide_bias(all, state.bias->fields);

  FitState fixed = state;
  fixed.is_fixed = true;
  fixed.corrects_bias = false;
  FitOptions with_beta = options;
  with_beta.mrf.beta = state.beta;
  fit_and_label_all(fixed, with_beta, stages, on_sweep);
  state.sweeps = std::move(fixed.sweeps);
}

MemoryNeed memory_to_label(const JobShape& shape, const FitOptions& options) {
  const std::size_t beliefs = options.mrf.optimizer == Optimizer::mean_field ? shape.classes : 0;
  return {.passing = beliefs + (shape.has_ignored && options.bias ? shape.float_bytes() : 0)};
}

void label_outliers(FitState& state) {
  if (state.is_clamped) return;
  const IntensityStatistics& statistics = state.statistics;
  if (statistics.is_histogram && !state.scan.has_floats()) {
    std::uint64_t within = 0;
    for (const auto& [value, count] : statistics.values) within += count;
    if (within == statistics.inside_voxels) return;
  }
  const std::vector<Gaussian>& classes = state.model.classes;
  const auto [darkest, brightest] = std::ranges::minmax_element(
      classes, {}, [](const Gaussian& gaussian) { return gaussian.mean.front(); });
  state.outlier_voxels = label_outliers(state.scan, statistics.windows(),
                                        static_cast<Label>(darkest - classes.begin() + 1),
                                        static_cast<Label>(brightest - classes.begin() + 1));
}

}  // namespace voxseg
