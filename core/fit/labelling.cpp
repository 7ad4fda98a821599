#include "core/fit/labelling.hpp"

#include "core/fit/fit.hpp"
#include "core/fit/histogram_passes.hpp"
#include "core/fit/pure_voxels.hpp"
#include "core/fit/start.hpp"
#include "core/ops/mask/mask.hpp"

namespace voxseg {
namespace {

PureFit fit_pure(const Task& task) {
  std::vector<Model> starts;
  if (!task.is_guided)
    starts = starts_from_quantiles(task.scan, task.survey, task.options.start_quantiles);
  starts.push_back(task.start);
  PureFit fit =
      fit_pure_voxels(task.scan, task.survey, starts, task.is_guided, task.priors, task.options);
  if (fit.field) divide_bias(task.scan, fit.field->polynomials());
  return fit;
}

Labelled fit_and_label(const Task& task, Stages& stages) {
  const SegmentOptions& options = task.options;
  const bool ends_with_kmeans = options.stop_after == Stage::kmeans;
  const bool fits_pure_voxels =
      !task.is_anchored && (options.bias || (options.partial_volume && !options.keep_model));
  // A pass over all voxels would let the mixed ones back in.
  const bool keeps_classes = options.keep_model || options.partial_volume;
  PureFit start = fits_pure_voxels ? fit_pure(task) : PureFit{task.start, std::nullopt, {}};
  if (fits_pure_voxels) stages.end(ends_with_kmeans ? "kmeans" : "em", start.outcome);
  Labelled result{{std::move(start.model), options.covariance.value(), task.survey},
                  std::move(start.field),
                  keeps_classes,
                  0,
                  {}};
  Mixture& mixture = result.mixture;

  VoxelPasses voxels(task.scan, task.survey.windows(), ends_with_kmeans ? Priors{} : task.priors);
  HistogramPasses histogram(task.survey.values);
  IntensityPasses& passes = task.survey.is_histogram && !task.scan.has_floats()
                                ? static_cast<IntensityPasses&>(histogram)
                                : voxels;
  const bool has_start = task.is_guided || fits_pure_voxels;
  const bool runs_kmeans = !keeps_classes && (!has_start || ends_with_kmeans);
  // k-means leaves the covariances diagonal.
  const bool needs_covariances = runs_kmeans && task.scan.channels() > 1 && mixture.model().is_full;
  const Outcome kmeans = runs_kmeans ? fit_kmeans(passes, mixture) : Outcome{};
  if (ends_with_kmeans || needs_covariances) voxels.assign(mixture.distance_terms());
  if (needs_covariances) fit_labels(voxels, mixture);
  if (runs_kmeans) stages.end("kmeans", kmeans);
  if (!ends_with_kmeans) {
    if (!keeps_classes) stages.end("em", fit_em(passes, mixture, task.em_weights()));
    voxels.assign(mixture.terms(task.em_weights()));
  }

  MrfOptions mrf = options.mrf;
  mrf.beta = result.beta = suited_beta(options.mrf, mixture, task.is_denoised);
  if (options.stop_after == Stage::mrf) {
    Annealing annealing = anneal(voxels, mixture, mrf, keeps_classes, options.on_sweep);
    result.sweeps = std::move(annealing.sweeps);
    stages.end("mrf", annealing.outcome);
  } else if (keeps_classes && !fits_pure_voxels) {
    stages.end("classify");
  }
  return result;
}

}  // namespace

Labelled label(const Task& task, Stages& stages) {
  const bool fits_nothing = task.is_anchored ? task.options.partial_volume
                                             : task.options.keep_model && !task.options.bias;
  if (task.ignored.count() == 0 || fits_nothing) return fit_and_label(task, stages);
  Task rest = task;
  rest.scan = without(task.scan, task.ignored);
  // Dividing out a field would clear the voxels that are ignored.
  if (task.options.bias) rest.scan = in_floats(rest.scan);
  Labelled fitted = fit_and_label(rest, stages);
  rest.scan = task.scan;
  if (fitted.field) divide_bias(task.scan, fitted.field->polynomials());

  SegmentOptions kept = task.options;
  kept.keep_model = true;
  kept.bias = false;
  kept.mrf.beta = fitted.beta;
  fitted.sweeps = fit_and_label({task.scan, task.survey, kept, task.priors, fitted.mixture.model(),
                                 true, task.is_denoised},
                                stages)
                      .sweeps;
  return fitted;
}

}  // namespace voxseg
