#include "core/algo/pipeline.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/algo/fit.hpp"
#include "core/algo/histogram_passes.hpp"
#include "core/algo/outliers.hpp"
#include "core/algo/start.hpp"
#include "core/parallel.hpp"
#include "core/stopwatch.hpp"

namespace voxseg {
namespace {

std::string digest_of(std::span<const std::byte> labels) {
  const XXH128_hash_t hash = XXH3_128bits(labels.data(), labels.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// An empty class is ranked by its fitted mean.
void label_by_rising_mean(Segmentation& result) {
  const auto mean_of = [&](std::size_t k) {
    return (result.classes[k].voxels > 0 ? result.classes[k].mean : result.model.classes[k].mean)
        .front();
  };
  std::vector<std::size_t> order(result.classes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, mean_of);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    result.classes[order[rank]].label = result.model.classes[order[rank]].label =
        static_cast<int>(rank + 1);
  }
}

/// Turns the classes' indices, from 1, into their labels, and completes the result.
template <class Index>
void finish(std::span<const Index> indices, Image& image, const Device& device,
            Segmentation& result) {
  std::vector<int> label_of{kOutside};
  for (const ClassSummary& summary : result.classes) label_of.push_back(summary.label);
  const auto relabel = [&]<class Final>(Buffer<Final>& labels) {
    const bool is_done = std::is_same_v<Index, Final> && std::ranges::is_sorted(label_of) &&
                         std::cmp_equal(label_of.back(), result.classes.size()) &&
                         static_cast<const void*>(indices.data()) == labels.data();
    for_pieces(is_done ? 0 : labels.size(), kVoxelsPerPiece, [&](Range piece) {
      for (std::size_t i = piece.begin; i < piece.end; ++i)
        labels[i] = static_cast<Final>(label_of[indices[i]]);
    });
    result.labels_digest = digest_of(std::as_bytes(labels.span()));
  };
  if (std::ranges::max(label_of) > kMaxClasses) {
    result.wide_labels = Buffer<std::uint16_t>(indices.size());
    relabel(result.wide_labels);
  } else {
    relabel(image.labels);
  }
  std::ranges::sort(result.classes, {}, &ClassSummary::label);
  std::ranges::sort(result.model.classes, {}, &Gaussian::label);
  result.device = device.name();
  result.launches = device.launch_record();
}

/// 0 for a voxel that is outside, else the index of its cheapest class, from 1.
Buffer<std::uint16_t> look_up(const Image& image, const LookupTable& table, Device& device) {
  Buffer<float> converted;
  const auto* floats = std::get_if<Buffer<float>>(&image.samples);
  if (floats == nullptr) {
    converted = Buffer<float>(image.labels.size());
    std::ranges::copy(std::get<Buffer<std::uint16_t>>(image.samples), converted.begin());
    floats = &converted;
  }
  Buffer<std::uint16_t> indices(image.labels.size());
  device.look_up(table, floats->span(), indices.span());
  std::ranges::transform(indices, image.labels, indices.begin(), [](std::uint16_t k, Label inside) {
    return static_cast<std::uint16_t>(inside == kOutside ? 0 : k + 1);
  });
  return indices;
}

}  // namespace

Covariance covariance_for(const SegmentOptions& options, std::size_t channels,
                          const std::optional<Model>& start) {
  const bool is_full = start ? start->is_full : channels > 1;
  return options.covariance.value_or(is_full ? Covariance::full : Covariance::diagonal);
}

Segmentation segment(Image& image, const Survey& survey, const SegmentOptions& options,
                     Device& device, const std::optional<Model>& start) {
  Segmentation result;
  Stopwatch watch;
  const auto record = [&](const char* name, Outcome outcome) {
    result.stages.push_back({name, outcome.iterations, outcome.converged ? "converged" : "cap",
                             std::exchange(watch, {}).seconds()});
  };

  auto backend = device.load(voxels_of(image, survey.windows()));
  HistogramPasses histogram(survey.values);
  IntensityPasses& passes =
      survey.is_histogram ? static_cast<IntensityPasses&>(histogram) : *backend;
  Mixture mixture(start
                      ? *start
                      : start_from_survey(image, survey, static_cast<std::size_t>(options.classes),
                                          options.mrf.seed),
                  covariance_for(options, image.channels(), start), survey);

  const bool ends_with_kmeans = options.stop_after == Stage::kmeans;
  const bool runs_kmeans = !options.keep_model && (!start || ends_with_kmeans);
  // k-means leaves the covariances diagonal.
  const bool needs_covariances = runs_kmeans && image.channels() > 1 && mixture.model().is_full;
  const Outcome kmeans = runs_kmeans ? fit_kmeans(passes, mixture) : Outcome{};
  if (ends_with_kmeans || needs_covariances) backend->assign(mixture.distance_terms());
  if (needs_covariances) fit_labels(*backend, mixture);
  if (runs_kmeans) record("kmeans", kmeans);
  if (!ends_with_kmeans) {
    if (!options.keep_model) record("em", fit_em(passes, mixture));
    backend->assign(mixture.terms(Weights::included));
  }
  if (options.stop_after == Stage::mrf) {
    Annealing annealing = anneal(device, std::move(backend), image, mixture, options);
    result.sweeps = std::move(annealing.sweeps);
    record("mrf", annealing.outcome);
  } else {
    backend->collect_labels();
  }

  result.model = mixture.model();
  result.outlier_voxels = label_outliers(image, survey, result.model);
  result.classes = summarise(image, image.labels.span(), result.model);
  if (!start) label_by_rising_mean(result);
  finish<Label>(image.labels.span(), image, device, result);
  if (result.stages.empty()) result.stages.push_back({"classify", 1, "done", 0});
  result.stages.back().seconds += watch.seconds();
  return result;
}

Segmentation classify(Image& image, Model model, Device& device) {
  const Stopwatch watch;
  Segmentation result;
  result.model = std::move(model);
  const LookupTerms lookup(result.model, image.calibrations);
  const std::size_t classes = result.model.classes.size();
  if (classes < 2 || classes > kMaxClasses || lookup.table().has_anchors) {
    const Buffer<std::uint16_t> indices = look_up(image, lookup.table(), device);
    result.classes = summarise(image, indices.span(), result.model);
    finish(indices.span(), image, device, result);
  } else {
    // The pass that ends EM, so that a saved model gives its labels again, bit for bit.
    const auto backend =
        device.load(voxels_of(image, std::vector(image.channels(), Window{-1e36F, 1e36F})));
    backend->assign(ClassTerms(result.model, image.calibrations, Weights::included));
    backend->collect_labels();
    result.classes = summarise(image, image.labels.span(), result.model);
    finish<Label>(image.labels.span(), image, device, result);
  }
  result.stages.push_back({"classify", 1, "done", watch.seconds()});
  return result;
}

}  // namespace voxseg
