#include "core/algo/pipeline.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <utility>

#include "core/algo/anneal.hpp"
#include "core/algo/fit.hpp"
#include "core/algo/histogram_passes.hpp"
#include "core/algo/optimal_partition.hpp"
#include "core/stopwatch.hpp"

namespace voxseg {
namespace {

std::string digest_of(std::span<const Label> labels) {
  const XXH128_hash_t hash = XXH3_128bits(labels.data(), labels.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

Voxels voxels_of(Image& image, Window window) {
  const auto view = [](const auto& samples) { return SampleView(samples.span()); };
  return {image.grid.extent, std::visit(view, image.samples), image.labels.span(), window};
}

Segmentation segment(Image& image, const Survey& survey, const SegmentOptions& options,
                     Device& device) {
  Segmentation result;
  Stopwatch watch;
  const auto record = [&](const char* name, Outcome outcome) {
    result.stages.push_back({name, outcome.iterations, outcome.converged ? "converged" : "cap",
                             std::exchange(watch, {}).seconds()});
  };

  const auto backend = device.load(voxels_of(image, survey.window));
  HistogramPasses histogram(survey.values);
  IntensityPasses& passes =
      survey.is_histogram ? static_cast<IntensityPasses&>(histogram) : *backend;

  Mixture mixture(optimal_partition(survey.values, static_cast<std::size_t>(options.classes)),
                  survey);
  record("kmeans", fit_kmeans(passes, mixture));
  if (options.stop_after == Stage::kmeans) {
    backend->assign(mixture.distance_terms());
  } else {
    record("em", fit_em(passes, mixture));
    backend->assign(mixture.weighted_terms());
  }
  if (options.stop_after == Stage::mrf) {
    record("mrf", anneal(*backend, mixture, image.grid, survey.inside_voxels, options.mrf));
  }
  backend->collect_labels();

  result.device = device.name();
  result.launches = device.launch_record();
  result.outlier_voxels = label_outliers(image, survey.window, mixture);
  result.classes = order_and_summarise(image, mixture);
  result.labels_digest = digest_of(image.labels.span());
  result.stages.back().seconds += watch.seconds();
  return result;
}

}  // namespace voxseg
