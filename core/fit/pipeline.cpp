#include "core/fit/pipeline.hpp"

#include <algorithm>
#include <numeric>

#include "core/fit/denoising.hpp"
#include "core/fit/head/tissues.hpp"
#include "core/fit/maps.hpp"
#include "core/fit/priors.hpp"
#include "core/fit/pure_voxels.hpp"
#include "core/fit/screening.hpp"
#include "core/fit/start.hpp"
#include "core/ops/mask/mask.hpp"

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

bool needs_floats(const SegmentOptions& options, bool has_priors) {
  return options.denoise || options.bias || options.partial_volume || has_priors;
}

Task anchor(const Scan& working, const Survey& survey, const SegmentOptions& options,
            const Head& head, Stages& stages) {
  if (options.bias) divide_bias(working, head.field.polynomials());
  Model start = anchored_classes(head, working, survey);
  for (std::size_t k = 0; k < options.names.size(); ++k) start.classes[k].name = options.names[k];
  const Priors priors = tissue_priors(head, start, survey, options.prior_weight);
  stages.end("anchors");
  return {working, survey, options, priors, std::move(start), true, false, true};
}

Task prepare(const Screened& screened, const SegmentOptions& options, const Guides& guides,
             Stages& stages) {
  const auto& [scan, survey, with_small, small_classes] = screened;
  const bool has_priors = !guides.priors.empty() || guides.head != nullptr;
  const bool denoises = options.denoise && is_noisy(survey);
  Scan working = needs_floats(options, has_priors) ? in_floats(scan) : scan;
  if (denoises) {
    working = denoised(std::move(working), survey);
    stages.end("denoise");
  }
  if (guides.head != nullptr) {
    Task task = anchor(working, survey, options, *guides.head, stages);
    task.is_denoised = denoises;
    task.ignored = guides.ignored;
    return task;
  }
  const Volume<PriorCode> codes = scan.queue->upload(scan.grid.extent, guides.priors);
  const auto classes = static_cast<std::size_t>(options.classes);
  Model start = guides.start ? *guides.start
                : with_small
                    ? (options.covariance == Covariance::tied ? pooled(*with_small) : *with_small)
                : has_priors ? start_from_priors(without(working, guides.ignored), survey, codes)
                             : start_from_survey(survey, classes, options.mrf.seed);
  return {working,          survey,
          options,          weigh_priors(codes, options.prior_weight),
          std::move(start), guides.start || has_priors,
          denoises,         false,
          guides.ignored,   small_classes};
}

void name_classes(const SegmentOptions& options, bool keeps_labels, bool has_spikes,
                  Segmentation& result) {
  std::vector<std::size_t> order = by_rising_mean(result, has_spikes);
  if (options.is_brightest_first) std::ranges::reverse(order);
  // A class that a start has left empty has no rank, so the others' are in doubt.
  const bool has_names =
      !options.names.empty() &&
      (!keeps_labels || std::ranges::count(result.classes, 0U, &ClassSummary::voxels) == 0);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    Gaussian& gaussian = result.model.classes[order[rank]];
    if (!keeps_labels) gaussian.label = static_cast<int>(rank + 1);
    if (gaussian.name.empty() && has_names) gaussian.name = options.names[rank];
    result.classes[order[rank]].label = gaussian.label;
    result.classes[order[rank]].name = gaussian.name;
  }
}

/// The pure classes of a labelled scan, and the scan without rims.
struct Unmixed {
  Unmixed(const Task& task, const Model& model)
      : pure(task.small_classes > 0 && !task.options.bias
                 ? pooled(model)
                 : pure_classes_of(without(task.scan, task.ignored), task.survey, model)),
        scan(task.scan) {
    for (std::size_t k = pure.classes.size() - task.small_classes; k < pure.classes.size(); ++k)
      pure.classes[k].mean = model.classes[k].mean;
    scan.labels = without_rims(task, pure);
  }

  Model pure;
  Scan scan;
};

/// Labels a copy again, with partial volume, so that asking for fractions changes no label.
Unmixed unmix_apart(const Task& task, const Labelled& labelled) {
  SegmentOptions options = task.options;
  options.partial_volume = true;
  options.bias = false;
  options.covariance = Covariance::tied;
  options.stop_after = Stage::mrf;
  options.mrf.beta = labelled.beta;
  options.on_sweep = {};
  const bool has_floats = needs_floats(task.options, task.priors.codes.count() > 0);
  const Task again{with_own_labels(has_floats ? task.scan : in_floats(task.scan)),
                   task.survey,
                   options,
                   task.priors,
                   labelled.mixture.model(),
                   true,
                   false,
                   false,
                   task.ignored};
  Stages unreported;
  const Model model = label(again, unreported).mixture.model();
  if (!options.range) settle_outliers(again, model);
  return {again, model};
}

/// The fractions need the labels as they were before small parts were absorbed.
bool keeps_small_parts_apart(const SegmentOptions& options) {
  return options.min_component && options.maps.contains(Map::fractions);
}

/// With the uncertainty, as far as they are wanted.
void map_posteriors(const Task& task, const Labelled& labelled, const Scan& chose,
                    const Volume<Label>& indices, MapParts& maps) {
  Queue& queue = *chose.queue;
  PosteriorVolumes found;
  const auto find = [&](const Places& places) {
    found = {};
    found = posteriors_of(task, labelled, chose, indices, places);
    return queue.take(std::move(found.posteriors));
  };
  if (task.options.maps.contains(Map::posteriors)) {
    maps.give_classes(Map::posteriors, find);
  } else {
    find({});
  }
  if (task.options.maps.contains(Map::uncertainty))
    maps.give(Map::uncertainty, queue.take(std::move(found.uncertainty)));
}

/// `unmixed` is there already if rims were dissolved.
void map_fractions(const Task& task, const Labelled& labelled, const Guides& guides,
                   const Model& model, std::optional<Unmixed>& unmixed, MapParts& maps) {
  const bool has_anatomy = guides.anatomy != nullptr;
  if (!labelled.has_pure_classes && !has_anatomy) unmixed = unmix_apart(task, labelled);
  // Bone has gained its marrow since then.
  if (has_anatomy && unmixed)
    unmixed->pure = pure_classes_of(without(unmixed->scan, task.ignored), task.survey, model);
  const Unmixed& apart = unmixed ? *unmixed : unmixed.emplace(task, model);
  const Mixes mixes = mixes_of(apart.scan, task.survey, apart.pure, has_anatomy);
  maps.give_classes(Map::fractions, [&](const Places& places) {
    Buffer<float> fractions = task.scan.queue->take(fractions_of(apart.scan, mixes, places));
    if (guides.unmixed != nullptr)
      make_whole(fractions.span(), apart.scan, *guides.unmixed, places);
    return fractions;
  });
}

void map_bias(const Scan& scan, const BiasField& field, const SegmentOptions& options,
              MapParts& maps, Segmentation& result) {
  for (std::size_t i = 0; i < scan.channels(); ++i) result.bias_ranges.push_back(field.range(i));
  if (options.maps.contains(Map::bias))
    maps.give(Map::bias, scan.queue->take(draw_bias(scan, field.polynomials())));
  if (!options.maps.contains(Map::corrected)) return;
  const Scan corrected = in_floats(scan);
  divide_bias(corrected, field.polynomials());
  to_values(corrected);
  maps.give(Map::corrected, scan.queue->take(Volume<float>(corrected.samples)));
}

}  // namespace

Covariance covariance_for(const SegmentOptions& options, std::size_t channels,
                          const std::optional<Model>& start) {
  if (options.covariance) return *options.covariance;
  // Only then does the boundary between two classes lie where a voxel is half of each.
  if (options.partial_volume && !options.keep_model) return Covariance::tied;
  return (start ? start->is_full : channels > 1) ? Covariance::full : Covariance::diagonal;
}

Demand demand_to_segment(const Image& image, const SegmentOptions& options, bool has_priors,
                         bool ignores) {
  const auto classes = static_cast<std::size_t>(options.classes);
  const std::size_t floats = sizeof(float) * image.channels();
  const std::size_t samples = std::holds_alternative<Buffer<float>>(image.samples) ? floats : 2;
  const bool has_floats =
      needs_floats(options, has_priors) || options.maps.contains(Map::fractions);
  // Spikes are removed in a copy, by way of another.
  const std::size_t lasting = samples * (options.keep_model ? 1 : 2) + 1 +
                              (has_floats ? floats : 0) + (has_priors ? classes : 0);

  // Copies of the labels: for a start, the rims, the posteriors and the fractions.
  const std::size_t copies =
      (options.maps.empty() ? 3 : 6) + (keeps_small_parts_apart(options) ? 1 : 0);
  std::size_t passing = options.mrf.optimizer == Optimizer::mean_field ? classes : 0;
  if (!options.keep_model) passing = std::max(passing, samples - 2);
  if (options.denoise) passing = std::max(passing, floats);
  passing = std::max(
      passing, sizeof(float) * held_map_volumes(options, image.grid.extent, image.channels()));
  // Their mask, and the scan without them.
  const std::size_t ignoring = ignores ? 2 + (options.bias ? floats : 0) : 0;
  if (options.finds_components || options.min_component || !options.thresholds.empty()) {
    passing = std::max(passing, region_voxel_bytes(image.grid.extent, 5) +
                                    (options.numbers_components ? sizeof(std::uint32_t) : 0));
  }
  return {image.grid.extent, lasting + copies + passing + ignoring};
}

Demand demand_for_head(const Image& image, const SegmentOptions& options, const AtlasLevels& atlas,
                       bool ignores) {
  Demand demand = demand_to_segment(image, options, true, ignores);
  // The mask, the brain's labels and each tissue's part.
  demand.voxel_bytes += 2 + kTissues;
  demand.table_bytes = atlas.table_bytes();
  return demand;
}

Segmentation segment(const Scan& scan, Image& image, const Survey& given_survey,
                     const SegmentOptions& given, const Guides& guides, Stages stages) {
  const Screened screened =
      screen(scan, with_range(given_survey, given.range), given, guides, stages);
  SegmentOptions options = given;
  options.covariance = covariance_for(given, scan.channels(), guides.start);
  options.keep_model |= screened.classes.has_value();
  const auto wants = [&](Map map) { return options.maps.contains(map); };
  const Task task = prepare(screened, options, guides, stages);
  const Labelled labelled = label(task, stages);
  Segmentation result;
  result.model = labelled.mixture.model();
  result.sweeps = labelled.sweeps;
  result.beta = labelled.beta;

  // The rules that may overrule the optimiser.
  std::optional<Scan> chose;
  if (wants(Map::posteriors) || wants(Map::uncertainty)) chose = with_own_labels(task.scan);
  if (!options.range && !task.is_anchored)
    result.outlier_voxels = settle_outliers(task, result.model);
  std::optional<Unmixed> unmixed;
  if (options.label_rims() > 0) {
    unmixed.emplace(task, result.model);
    stages.end("rims");
  }
  Scan tissues = scan;
  if (unmixed) tissues.labels = unmixed->scan.labels;
  if (guides.anatomy != nullptr) apply_anatomy(*guides.anatomy, tissues.labels);
  if (keeps_small_parts_apart(options)) tissues = with_own_labels(tissues);
  const Volume<Label>& indices = tissues.labels;
  if (options.min_component)
    absorb_small_parts(scan, indices, result.model.classes.size(), options);
  result.classes = summarise(scan, indices, result.model);
  name_classes(options, task.is_guided, !screened.scan.samples.is(scan.samples), result);
  if (options.finds_components)
    result.components = find_components(scan, indices, result.classes, options);
  if (options.finds_components || options.min_component) stages.end("components");

  MapParts maps(scan.grid, result, guides.on_map);
  if (chose) map_posteriors(task, labelled, *chose, indices, maps);
  chose.reset();
  if (wants(Map::fractions)) map_fractions(task, labelled, guides, result.model, unmixed, maps);
  if (labelled.field) map_bias(scan, *labelled.field, options, maps, result);
  if (guides.head != nullptr && options.bias)
    map_bias(scan, guides.head->field, options, maps, result);
  if (!options.maps.empty()) stages.end("maps");
  if (guides.head != nullptr && guides.head->parts.count() > 0) {
    result.structures = find_structures(*guides.head, tissues, result.model);
    stages.end("structures");
  }

  if (options.keeps_sample) result.sample = sample_voxels(scan, kShownVoxels);
  if (task.is_denoised || options.bias)
    result.fitted_samples = samples_at(task.scan.channel(0), result.sample);
  finish(scan, indices, image, result);
  stages.extend();
  result.stages = std::move(stages);
  return result;
}

}  // namespace voxseg
