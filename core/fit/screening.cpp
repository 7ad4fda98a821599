#include "core/fit/screening.hpp"

#include "core/fit/heavy_tails.hpp"
#include "core/fit/small_classes.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/ops/spikes/spikes.hpp"

namespace voxseg {

Screened screen(const Scan& scan, const Survey& survey, const SegmentOptions& options,
                const Guides& guides, Stages& stages) {
  Screened result{scan, survey, std::nullopt};
  if (options.keep_model || options.range || guides.head != nullptr ||
      options.stop_after == Stage::kmeans)
    return result;
  const bool has_start = guides.start || !guides.priors.empty();
  Scan fitted = without(scan, guides.ignored);
  const auto has_class_to_spare = [&] {
    return !has_start && options.start_quantiles.empty() &&
           may_have_small_class(fitted, result.survey, options);
  };
  const auto survey_again = [&](std::span<const Window> kept) {
    result.survey = survey_scan(fitted, has_start ? 2 : options.classes, options.outliers, kept);
  };
  bool spares = has_class_to_spare();
  if (const auto margins =
          options.outliers == Outliers::kept ? std::nullopt : spike_margins(fitted, spares)) {
    // Spikes that lie side by side go in the second round.
    result.scan = despiked(despiked(scan, *margins), *margins);
    fitted.samples = result.scan.samples;
    survey_again(windows_without_tails(fitted));
    spares = has_class_to_spare();
    stages.end("spikes");
  }
  if (auto small = spares ? find_small_classes(fitted, result.survey, options) : std::nullopt) {
    survey_again(small->windows);
    result.small_classes = small->count;
    result.classes = std::move(small->model);
    stages.end("small classes");
  }
  return result;
}

}  // namespace voxseg
