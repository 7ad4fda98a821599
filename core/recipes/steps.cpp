#include "core/recipes/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/error.hpp"
#include "core/measure/surface/surface.hpp"
#include "core/measure/thickness.hpp"
#include "core/model/denoising.hpp"
#include "core/model/labelling.hpp"
#include "core/model/posteriors.hpp"
#include "core/model/screening.hpp"
#include "core/model/start.hpp"
#include "core/ops/mask/mask.hpp"

namespace voxseg {
namespace {

bool wants_posteriors(const SegmentOptions& options) {
  return options.wants(Output::posteriors) || options.wants(Output::uncertainty);
}

/// The fractions need the labels as they were before small components were absorbed.
bool keeps_small_components(const SegmentOptions& options) {
  return options.min_component && options.finds_fractions();
}

/// An empty class has its fitted mean, and so have all if there were spikes, of which one could
/// outweigh a class.
std::vector<std::size_t> by_rising_mean(const Segmentation& result, bool had_spikes) {
  const auto mean_of = [&](std::size_t k) {
    return (result.classes[k].voxels > 0 && !had_spikes ? result.classes[k].mean
                                                        : result.model.classes[k].mean)
        .front();
  };
  std::vector<std::size_t> order(result.classes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, mean_of);
  return order;
}

void name_classes(const FitState& state, const ClassOrder& wanted, Segmentation& result) {
  const bool keeps_labels = state.start != Start::automatic;
  std::vector<std::size_t> order = by_rising_mean(result, state.is_despiked);
  if (wanted.is_brightest_first) std::ranges::reverse(order);
  // A class that a start has left empty has no rank, so the others' are in doubt.
  const bool has_names =
      wanted.names.size() == order.size() &&
      (!keeps_labels || std::ranges::count(result.classes, 0U, &ClassSummary::voxels) == 0);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    Gaussian& gaussian = result.model.classes[order[rank]];
    if (!keeps_labels) gaussian.label = static_cast<int>(rank + 1);
    if (gaussian.name.empty() && has_names) gaussian.name = wanted.names[rank];
    result.classes[order[rank]].label = gaussian.label;
    result.classes[order[rank]].name = gaussian.name;
  }
}

/// Only if each class has a number of its own among the first, as the three tissues do.
void give_bids_numbers(Segmentation& result) {
  std::set<int> numbers;
  for (const ClassSummary& row : result.classes)
    numbers.insert(bids_number_of(row.name).value_or(INT32_MAX));
  if (numbers.size() != result.classes.size() || *numbers.rbegin() != std::ssize(numbers)) return;
  for (std::size_t k = 0; k < numbers.size(); ++k)
    result.model.classes[k].label = result.classes[k].label =
        bids_number_of(result.classes[k].name).value();
}

void map_posteriors(Job& job, const FitState& state, MapParts& maps) {
  PosteriorVolumes found;
  const auto find = [&](const VolumeIndices& indices) {
    found = {};
    found = posteriors_of(state, job.options.fit, job.optimised_labels, job.final_labels, indices);
    return job.queue.take(std::move(found.posteriors));
  };
  if (job.options.wants(Output::posteriors)) {
    maps.give_classes(Output::posteriors, find);
  } else {
    find({});
  }
  if (job.options.wants(Output::uncertainty))
    maps.give(Output::uncertainty, job.queue.take(std::move(found.uncertainty)));
  job.optimised_labels = {};
}

/// The fractions have classes of pure voxels, which may be other tissues than the labels' are.
void check_fractions(Segmentation& result) {
  // A label stands for the class that fills most of its voxel.
  constexpr double kLeastFilled = 0.5;
  const auto emptied = std::ranges::find_if(result.classes, [](const ClassSummary& row) {
    return row.fraction_ml.value() < kLeastFilled * row.volume_ml;
  });
  if (emptied == result.classes.end()) return;
  result.warnings.push_back(fmt::format(
      "the fractions disagree with the labels, and give class {} only {:.0f} % of its "
      "volume, so it may be no pure tissue; --partial-volume or fewer classes may suit the scan",
      emptied->label, 100 * emptied->fraction_ml.value() / emptied->volume_ml));
}

/// The meshes of the classes that have a place among the fractions, or of all if there are none.
void add_meshes(Job& job, const Grid& grid, const VolumeIndices& indices = {},
                std::span<const float> fractions = {}) {
  const std::size_t voxels = grid.extent.voxels();
  Buffer<Label> labels(voxels);
  job.queue.download(job.final_labels, labels.span());
  for (std::size_t k = 0; k < job.result.classes.size(); ++k) {
    if (!indices.empty() && indices[k] == kNoPlace) continue;
    job.result.meshes[job.result.classes[k].label] =
        surface_of(grid, labels.span(), static_cast<Label>(k + 1),
                   indices.empty() ? fractions : fractions.subspan(indices[k] * voxels, voxels));
  }
}

/// The meshes take the fractions whether or not these are written, so that they are the same.
void use_fractions(Job& job, const Grid& grid, const MakeFractions& fractions, MapParts& maps) {
  const auto make = [&](const VolumeIndices& indices) {
    Buffer<float> volumes = fractions(indices);
    if (job.options.wants(Output::mesh)) add_meshes(job, grid, indices, volumes.span());
    return volumes;
  };
  if (!job.options.wants(Output::fractions)) return maps.visit_classes(make);
  maps.give_classes(Output::fractions, make);
  check_fractions(job.result);
}

void map_bias(const Job& job, const Scan& input, const BiasEstimate& bias, MapParts& maps) {
  if (job.options.wants(Output::bias)) maps.give(Output::bias, job.queue.take(bias.draw(input)));
  if (!job.options.wants(Output::corrected)) return;
  const Scan corrected = in_floats(
      job.options.corrects_whole_scan
          ? with_labels(input, job.queue.upload(input.grid.extent, job.inputs.image.labels.span()))
          : input);
  bias.divide(corrected);
  to_values(corrected);
  maps.give(Output::corrected, job.queue.take(Volume<float>(corrected.samples)));
}

}  // namespace

Scan within_mask_file(const Job& job, const Scan& scan) {
  if (job.inputs.mask.empty()) return scan;
  return masked(scan, job.queue.upload(scan.grid.extent, job.inputs.mask));
}

FitState begin_with_given_classes(const Job& job, const Scan& scan) {
  const Inputs& inputs = job.inputs;
  const GivenClasses& given = job.options.given;
  const bool is_given = given.model || !inputs.init.empty() || !inputs.priors.empty();
  FitState state = begin_fit(scan, job.ignored, job.options.fit,
                             is_given ? Start::given : Start::automatic, given.model);
  if (!inputs.init.empty()) {
    concerning(given.init_name, [&] {
      const Scan fitted = state.fitted();
      state.model = start_from_labels(fitted, state.statistics, inputs.init);
      take_in_classes(state,
                      start_from_labels(fitted, statistics_with_outliers(state), inputs.init));
      check_class_count(state.model.classes.size(), given.required);
    });
  }
  state.prior_codes = job.queue.upload(scan.grid.extent, inputs.priors);
  return state;
}

std::size_t class_count(const Job& job, const FitState& state) {
  return state.model.classes.empty() ? static_cast<std::size_t>(job.options.fit.classes)
                                     : state.model.classes.size();
}

void label_voxels(Job& job, FitState& state, const FitOptions& options) {
  fit_and_label(state, options, job.stages, job.inputs.on_sweep);
  if (wants_posteriors(job.options)) job.optimised_labels = with_own_labels(state.scan).labels;
}

void label_by_intensity(Job& job, FitState& state) {
  const FitOptions& fit = job.options.fit;
  screen(state, fit, job.stages);
  prepare_samples(state, fit, job.stages);
  choose_start(state, fit);
  label_voxels(job, state, fit);
  label_outliers(state);
  dissolve_rims(state, fit, job.stages);
}

MemoryNeed memory_by_intensity(const JobShape& shape, const SegmentOptions& options) {
  const FitOptions& fit = options.fit;
  return memory_to_begin(shape) + memory_to_screen(shape, fit) + memory_to_prepare(shape, fit) +
         memory_to_label(shape, fit) + memory_for_rims();
}

void summarise_classes(Job& job, const FitState& state, const ClassOrder& order) {
  const SegmentOptions& options = job.options;
  const Scan& input = state.input;
  Segmentation& result = job.result;
  result.model = state.model;
  job.final_labels =
      keeps_small_components(options) ? with_own_labels(state.scan).labels : state.scan.labels;
  if (options.min_component) {
    absorb_small_components(input, job.final_labels, result.model.classes.size(),
                            *options.min_component, options.connectivity);
  }
  result.classes = summarise(input, job.final_labels, result.model);
  name_classes(state, order, result);
  if (options.has_bids_numbers) give_bids_numbers(result);
  if (options.finds_components()) {
    Components found = find_components(input, job.final_labels, result.classes,
                                       options.connectivity, options.wants(Output::components));
    result.components = std::move(found.all);
    if (options.wants(Output::components))
      result.label_volumes[Output::components] = {std::move(found.numbers)};
  }
  if (options.finds_components() || options.min_component) job.stages.end("components");
}

void measure_classes(Job& job, const FitState& state, const ClassOrder& order) {
  summarise_classes(job, state, order);
  if (!job.options.wants(Output::thickness)) return;
  MapParts(state.input.grid, job.result, job.inputs.on_map)
      .give(Output::thickness,
            measure_thickness(state.input, job.final_labels, job.result.classes));
  job.stages.end("thickness");
}

MemoryNeed memory_to_measure(const JobShape& shape, const SegmentOptions& options) {
  if (!options.finds_components() && !options.min_component) return {};
  return {.lasting = keeps_small_components(options) ? 1U : 0U,
          .passing = component_voxel_bytes(shape.grid.extent, options.wants(Output::components))};
}

void make_maps(Job& job, const FitState& state, const MakeFractions& fractions) {
  MapParts maps(state.input.grid, job.result, job.inputs.on_map);
  if (wants_posteriors(job.options)) map_posteriors(job, state, maps);
  if (job.options.finds_fractions()) use_fractions(job, state.input.grid, fractions, maps);
  if (state.bias) map_bias(job, state.input, *state.bias, maps);
  if (wanted_maps(job.options) > 0) job.stages.end("maps");
}

void make_maps(Job& job, const FitState& state, const std::function<FractionMap()>& fractions) {
  std::optional<FractionMap> map;
  std::size_t placed = 0;
  make_maps(job, state, [&](const VolumeIndices& indices) {
    if (!map) map = fractions();
    Buffer<float> volumes = map->volumes(indices);
    // The last part frees it for the maps that follow.
    placed += indices.size() - static_cast<std::size_t>(std::ranges::count(indices, kNoPlace));
    if (placed == indices.size()) map.reset();
    return volumes;
  });
}

void make_maps(Job& job, const FitState& state) {
  make_maps(job, state, [&] { return FractionMap::by_values(state, job.options.fit); });
}

void make_meshes_of_labels(Job& job, const Grid& grid) {
  if (!job.options.wants(Output::mesh)) return;
  add_meshes(job, grid);
  job.stages.end("maps");
}

MemoryNeed memory_for_maps(const JobShape& shape, const SegmentOptions& options) {
  const std::size_t part = sizeof(float) * classes_in_a_part(shape.classes, shape.grid.extent);
  MemoryNeed need;
  // The posteriors always bring the uncertainty, and need the optimiser's labels.
  if (wants_posteriors(options))
    need = {.lasting = 1,
            .passing = sizeof(float) + (options.wants(Output::posteriors) ? part : 0)};
  if (options.finds_fractions())
    need = need + MemoryNeed{.passing = FractionMap::memory(shape, options.fit).passing + part};
  if (options.wants(Output::bias) || options.wants(Output::corrected))
    need = need + MemoryNeed{.passing = shape.float_bytes()};
  return need;
}

std::size_t wanted_maps(const SegmentOptions& options) {
  return static_cast<std::size_t>(
      std::ranges::count_if(std::array{Output::posteriors, Output::fractions, Output::uncertainty,
                                       Output::bias, Output::corrected, Output::mesh},
                            [&](Output map) { return options.wants(map); }));
}

void finish(Job& job, const FitState& state) {
  Segmentation& result = job.result;
  FitOptions& in_force = result.in_force;
  in_force.classes = static_cast<int>(state.model.classes.size());
  in_force.bias = state.corrects_bias;
  in_force.rims = state.rims.thickness;
  in_force.mrf.beta = state.beta;
  for (std::size_t i = 0; i < state.input_statistics.channels.size(); ++i) {
    const std::optional<Noise>& noise = state.input_statistics.channels[i].noise;
    result.noise.push_back(noise ? std::optional(noise->fine * state.input.calibrations[i].scale)
                                 : std::nullopt);
  }
  if (state.bias) result.bias_ranges = state.bias->ranges;
  result.outlier_voxels = state.outlier_voxels;
  result.sweeps = state.sweeps;
  if (job.options.keeps_sample) result.sample = sample_for_preview(state.input);
  if (state.is_denoised || state.corrects_bias)
    result.fitted_samples = samples_at(state.scan.channel(0), result.sample);
  take_labels(state.input, job.final_labels, job.inputs.image, result);
}

}  // namespace voxseg
