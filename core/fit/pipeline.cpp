#include "core/fit/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "core/base/stopwatch.hpp"
#include "core/fit/fit.hpp"
#include "core/fit/histogram_passes.hpp"
#include "core/fit/maps.hpp"
#include "core/fit/outliers.hpp"
#include "core/fit/preparation.hpp"
#include "core/fit/priors.hpp"
#include "core/fit/pure_voxels.hpp"
#include "core/fit/start.hpp"

namespace voxseg {
namespace {

Survey with_range(Survey survey, const std::optional<std::array<double, 2>>& range) {
  if (!range) return survey;
  const auto sample = [&](double value) {
    return static_cast<float>(std::clamp<double>(survey.calibrations[0].sample(value),
                                                 kAllSamples.low, kAllSamples.high));
  };
  survey.channels[0].window = {sample((*range)[0]), sample((*range)[1])};
  survey.is_histogram = false;
  return survey;
}

/// One segmentation, step by step.
class Segmenter {
 public:
  Segmenter(Image& image, const Survey& survey, const SegmentOptions& options, Device& device,
            std::span<const PriorCode> priors)
      : image_(image),
        survey_(with_range(survey, options.range)),
        options_(options),
        device_(device),
        prior_codes_(priors),
        priors_(weigh_priors(priors, options.prior_weight)) {}

  Segmentation run(const std::optional<Model>& start) {
    options_.covariance = covariance_for(options_, image_.channels(), start);
    prepare();
    const bool is_guided = start || !prior_codes_.empty();
    Model model = start ? *start : own_start();
    const bool fits_pure_voxels =
        options_.bias || (options_.partial_volume && !options_.keep_model);
    if (fits_pure_voxels) model = fit_pure(model, is_guided);
    Mixture mixture(std::move(model), *options_.covariance, survey_);
    label(mixture, is_guided || fits_pure_voxels);
    conclude(mixture);
    if (wants(Map::fractions) && !has_pure_classes()) map_fractions_apart(mixture.model());
    if (field_) map_bias(*field_);
    if (prepared_) image_.labels = std::move(prepared_->labels);
    if (options_.denoise || options_.bias)
      result_.fitted_samples = std::get<Buffer<float>>(std::move(working().samples));

    result_.model = mixture.model();
    result_.classes = summarise(image_, image_.labels.span(), result_.model);
    name_classes(is_guided);
    finish<Label>(image_.labels.span(), image_, device_, result_);
    if (result_.stages.empty()) result_.stages.push_back({"classify", 1, "done", 0});
    result_.stages.back().seconds += watch_.seconds();
    return std::move(result_);
  }

 private:
  /// The image that is labelled.
  Image& working() { return prepared_ ? *prepared_ : image_; }
  [[nodiscard]] bool wants(Map map) const { return options_.maps.contains(map); }
  [[nodiscard]] bool ends_with_kmeans() const { return options_.stop_after == Stage::kmeans; }
  /// Not yet after a plain fit, in which mixed voxels have widened and shifted them.
  [[nodiscard]] bool has_pure_classes() const { return options_.keep_model; }
  /// Priors take the place of the classes' weights.
  [[nodiscard]] Weights em_weights() const {
    return priors_.codes.empty() ? Weights::included : Weights::left_out;
  }

  /// A stage may come in two parts.
  void record(const char* name, Outcome outcome) {
    std::vector<StageRecord>& stages = result_.stages;
    if (stages.empty() || stages.back().name != name) stages.push_back({name, 0, "converged", 0});
    stages.back().iterations += outcome.iterations;
    if (!outcome.converged) stages.back().stopped = "cap";
    stages.back().seconds += std::exchange(watch_, {}).seconds();
  }

  void keep_map(Map map, Buffer<float> volumes) {
    const auto storage = std::make_shared<Buffer<float>>(std::move(volumes));
    result_.maps[map] = {storage, storage->span()};
  }

  [[nodiscard]] Image unclamped_floats() const {
    return in_floats(image_, std::vector(image_.channels(), kAllSamples));
  }

  void prepare() {
    if (!options_.denoise && !options_.bias && !options_.partial_volume && prior_codes_.empty())
      return;
    prepared_ = unclamped_floats();
    survey_.is_histogram = false;
    options_.denoise = options_.denoise && denoise(*prepared_, survey_, device_);
  }

  Model own_start() {
    if (!prior_codes_.empty()) return start_from_priors(working(), survey_, prior_codes_, device_);
    return start_from_survey(image_, survey_, static_cast<std::size_t>(options_.classes),
                             options_.mrf.seed);
  }

  Model fit_pure(const Model& start, bool is_guided) {
    std::vector<Model> starts;
    if (!is_guided) starts = starts_from_quantiles(working(), survey_, options_.start_quantiles);
    starts.push_back(start);
    PureFit fit = fit_pure_voxels(working(), survey_, starts, priors_, options_);
    field_ = std::move(fit.field);
    if (field_) field_->divide_out(working(), device_);
    record(ends_with_kmeans() ? "kmeans" : "em", fit.outcome);
    // A pass over all voxels would let the mixed ones back in.
    options_.keep_model |= options_.partial_volume;
    return std::move(fit.model);
  }

  void label(Mixture& mixture, bool has_start) {
    Voxels voxels = voxels_of(working(), survey_.windows());
    if (!ends_with_kmeans()) voxels.priors = priors_;
    // As late as can be, since other jobs wait for the device meanwhile.
    std::unique_ptr<Backend> loaded;
    const auto backend = [&]() -> Backend& {
      if (!loaded) loaded = device_.load(voxels);
      return *loaded;
    };
    HistogramPasses histogram(survey_.values);
    IntensityPasses& passes =
        survey_.is_histogram ? static_cast<IntensityPasses&>(histogram) : backend();

    const bool runs_kmeans = !options_.keep_model && (!has_start || ends_with_kmeans());
    // k-means leaves the covariances diagonal.
    const bool needs_covariances = runs_kmeans && image_.channels() > 1 && mixture.model().is_full;
    const Outcome kmeans = runs_kmeans ? fit_kmeans(passes, mixture) : Outcome{};
    if (ends_with_kmeans() || needs_covariances) backend().assign(mixture.distance_terms());
    if (needs_covariances) fit_labels(backend(), mixture);
    if (runs_kmeans) record("kmeans", kmeans);
    if (!ends_with_kmeans()) {
      if (!options_.keep_model) record("em", fit_em(passes, mixture, em_weights()));
      backend().assign(mixture.terms(em_weights()));
    }
    result_.beta = options_.mrf.beta = suited_beta(options_, mixture);
    if (options_.stop_after != Stage::mrf) return backend().collect_labels();
    Annealing annealing =
        anneal(device_, std::move(loaded), voxels, image_.grid, mixture, options_);
    result_.sweeps = std::move(annealing.sweeps);
    record("mrf", annealing.outcome);
  }

  /// The rules that may overrule the optimiser, and the maps of the classes.
  void conclude(const Mixture& mixture) {
    const int label_rims = options_.label_rims();
    const bool wants_posteriors = wants(Map::posteriors) || wants(Map::uncertainty);
    const bool wants_fractions = wants(Map::fractions) && has_pure_classes();
    Image clamped;
    if (label_rims > 0 || wants_posteriors || wants_fractions)
      clamped = in_floats(working(), survey_.windows());
    if (!options_.range)
      result_.outlier_voxels = label_outliers(working(), survey_, mixture.model());

    Buffer<float> posteriors;
    if (wants_posteriors)
      posteriors = posteriors_of(clamped, mixture, priors_, em_weights(), options_, device_);
    const Buffer<Label> chosen = std::move(clamped.labels);
    if (label_rims > 0 || wants_fractions) {
      clamped.labels = Buffer<Label>(chosen.size());
      std::ranges::copy(working().labels, clamped.labels.begin());
      const Model pure = pure_classes_of(clamped, survey_, mixture.model());
      dissolve_rims(clamped, pure, options_, device_);
      if (wants_fractions) keep_map(Map::fractions, fractions_of(clamped, pure, device_));
      if (label_rims > 0) working().labels = std::move(clamped.labels);
    }
    if (!wants_posteriors) return;
    overrule_posteriors(posteriors.span(), chosen.span(), working().labels.span());
    const auto storage = std::make_shared<Buffer<float>>(std::move(posteriors));
    result_.maps[Map::uncertainty] = {storage, storage->span().first(chosen.size())};
    if (wants(Map::posteriors))
      result_.maps[Map::posteriors] = {storage, storage->span().subspan(chosen.size())};
  }

  /// By a second run with partial volume, so that asking for them does not change the labels.
  void map_fractions_apart(const Model& start) {
    SegmentOptions options = options_;
    options.partial_volume = true;
    options.bias = options.denoise = false;
    options.covariance = Covariance::tied;
    options.stop_after = Stage::mrf;
    options.maps = {Map::fractions};
    options.on_sweep = {};
    Image copy = in_floats(working(), std::vector(image_.channels(), kAllSamples));
    result_.maps.merge(Segmenter(copy, survey_, options, device_, prior_codes_).run(start).maps);
  }

  void map_bias(const BiasField& field) {
    for (std::size_t i = 0; i < image_.channels(); ++i)
      result_.bias_ranges.push_back(field.range(i));
    if (wants(Map::bias)) keep_map(Map::bias, field.volumes(image_, device_));
    if (!wants(Map::corrected)) return;
    Image corrected = unclamped_floats();
    field.divide_out(corrected, device_);
    keep_map(Map::corrected, values_of(std::move(corrected)));
  }

  void name_classes(bool keeps_labels) {
    std::vector<std::size_t> order = by_rising_mean(result_);
    if (options_.is_brightest_first) std::ranges::reverse(order);
    // A class that a start has left empty has no rank, so the others' are in doubt.
    const bool has_names =
        !options_.names.empty() &&
        (!keeps_labels || std::ranges::none_of(result_.classes, [](const ClassSummary& row) {
          return row.voxels == 0;
        }));
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
      Gaussian& gaussian = result_.model.classes[order[rank]];
      if (!keeps_labels) gaussian.label = static_cast<int>(rank + 1);
      if (gaussian.name.empty() && has_names) gaussian.name = options_.names[rank];
      result_.classes[order[rank]].label = gaussian.label;
      result_.classes[order[rank]].name = gaussian.name;
    }
  }

  Stopwatch watch_;
  Image& image_;
  Survey survey_;
  /// They come to say what is in force.
  SegmentOptions options_;
  Device& device_;
  std::span<const PriorCode> prior_codes_;
  PriorView priors_;
  std::optional<Image> prepared_;
  std::optional<BiasField> field_;
  Segmentation result_;
};

}  // namespace

Covariance covariance_for(const SegmentOptions& options, std::size_t channels,
                          const std::optional<Model>& start) {
  if (options.covariance) return *options.covariance;
  // Only then does the boundary between two classes lie where a voxel is half of each.
  if (options.partial_volume && !options.keep_model) return Covariance::tied;
  return (start ? start->is_full : channels > 1) ? Covariance::full : Covariance::diagonal;
}

Segmentation segment(Image& image, const Survey& survey, const SegmentOptions& options,
                     Device& device, const std::optional<Model>& start,
                     std::span<const PriorCode> priors) {
  return Segmenter(image, survey, options, device, priors).run(start);
}

}  // namespace voxseg
