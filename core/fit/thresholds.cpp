#include <cmath>

#include "core/fit/denoising.hpp"
#include "core/fit/pipeline.hpp"
#include "core/ops/region/region.hpp"

namespace voxseg {
namespace {

/// The least sample that is on the border or above it.
double sample_at(double border, const Scan& scan) {
  const Calibration calibration = scan.calibrations.front();
  if (scan.has_floats()) return calibration.sample(border);
  // A file's scale is a float, so its values are a little off those that were meant.
  return calibration.sample(border - 2e-7 * (std::abs(border) + std::abs(calibration.offset)));
}

/// Only a guess at each class, from which its sums are taken.
Model classes_between(std::span<const double> borders) {
  Model model;
  for (std::size_t k = 0; k <= borders.size(); ++k) {
    const double low = borders[std::max<std::size_t>(k, 1) - 1];
    const double high = borders[std::min(k, borders.size() - 1)];
    const double sd = std::max(high - low, std::abs(high) + 1);
    model.classes.push_back({static_cast<int>(k + 1), 0, {(low + high) / 2}, {sd * sd}});
  }
  return model;
}

}  // namespace

Segmentation threshold(const Scan& scan, Image& image, const SegmentOptions& options,
                       Stages stages) {
  Scan values = scan;
  if (options.denoise) {
    const Survey survey = survey_scan(scan, 2);
    if (is_noisy(survey)) values = denoised(in_floats(scan), survey);
    stages.end("denoise");
  }
  paint(inside_of(scan), 1, scan.labels);
  for (std::size_t k = 0; k < options.thresholds.size(); ++k) {
    paint(at_least(values, sample_at(options.thresholds[k], values)), static_cast<Label>(k + 2),
          scan.labels);
  }
  stages.end("thresholds");

  Segmentation result;
  result.model = classes_between(options.thresholds);
  if (options.min_component)
    absorb_small_parts(scan, scan.labels, result.model.classes.size(), options);
  result.classes = summarise(scan, scan.labels, result.model);
  if (options.finds_components)
    result.components = find_components(scan, scan.labels, result.classes, options);
  if (options.finds_components || options.min_component) stages.end("components");
  if (options.keeps_sample) result.sample = sample_voxels(scan, kShownVoxels);
  finish(scan, scan.labels, image, result);
  stages.extend();
  result.stages = std::move(stages);
  return result;
}

}  // namespace voxseg
