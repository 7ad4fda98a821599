#include "core/model/fit_state.hpp"

#include "core/base/triangle.hpp"
#include "core/model/outliers.hpp"
#include "core/ops/mask/mask.hpp"

namespace voxseg {
namespace {

float as_sample(double value) {
  return static_cast<float>(std::clamp<double>(value, kAllSamples.low, kAllSamples.high));
}

}  // namespace

Scan FitState::fitted() const {
  return without(scan, ignored);
}

Covariance covariance_for(const FitOptions& options, std::size_t channels,
                          const std::optional<Model>& start) {
  if (options.covariance) return *options.covariance;
  // Only then does the boundary between two classes lie where a voxel is half of each.
  if (options.partial_volume && !options.keep_model) return Covariance::tied;
  return (start ? start->is_full : channels > 1) ? Covariance::full : Covariance::diagonal;
}

FitState begin_fit(const Scan& scan, const Volume<Label>& ignored, const FitOptions& options,
                   Start start, const std::optional<Model>& model) {
  const int distinct = start == Start::automatic ? options.classes : 2;
  return {.input = scan,
          .scan = scan,
          .ignored = ignored,
          .statistics = intensity_statistics(without(scan, ignored), distinct, options.outliers),
          .model = model.value_or(Model{}),
          .covariance = covariance_for(options, scan.channels(), model),
          .start = start,
          .is_fixed = options.keep_model,
          .corrects_bias = options.bias,
          .rims = {options.rims}};
}

MemoryNeed memory_to_begin(const JobShape& shape) {
  // The labels take a byte, and so do the ignored voxels and the labels without them.
  const std::size_t labels = shape.has_ignored ? 3 : 1;
  // A mask and the labels within it, or 16-bit labels to start from and their indices.
  constexpr std::size_t kMaskBytes = 2;
  return {.lasting = shape.sample_bytes + labels + (shape.has_priors ? shape.classes : 0),
          .passing = 1,
          .occasional = kMaskBytes};
}

void divide_known_bias(FitState& state, const BiasEstimate& bias) {
  if (!state.corrects_bias) return;
  state.bias = bias;
  divide_bias(state.scan, bias.fields);
}

IntensityStatistics statistics_with_outliers(const FitState& state) {
  return intensity_statistics(state.fitted(), 2, Outliers::kept);
}

void take_in_classes(FitState& state, const Model& unbounded) {
  if (state.is_clamped) return;
  IntensityStatistics& statistics = state.statistics;
  for (std::size_t i = 0; i < statistics.channels.size(); ++i) {
    const Calibration& calibration = statistics.calibrations[i];
    Window& window = statistics.channels[i].window;
    const Window before = window;
    for (std::size_t k = 0; k < unbounded.classes.size(); ++k) {
      const Gaussian& own = unbounded.classes[k];
      const float mean = as_sample(calibration.sample(own.mean[i]));
      const double sd =
          std::sqrt(own.covariance[diagonal_index(i, unbounded.is_full)]) / calibration.scale;
      // A minority of true outliers can pull a mean anywhere, but by less than the class's sd.
      if (clamp_to(before, mean) == mean || std::abs(mean - statistics.channels[i].mean) <= sd)
        continue;
      if (mean < before.low) window.low = std::min(window.low, as_sample(mean - kOutlierSds * sd));
      if (mean > before.high)
        window.high = std::max(window.high, as_sample(mean + kOutlierSds * sd));
      state.model.classes[k] = own;
      statistics.is_histogram = false;
    }
  }
}

void clamp_intensities(FitState& state, double low, double high) {
  IntensityStatistics& statistics = state.statistics;
  const Calibration& calibration = statistics.calibrations[0];
  statistics.channels[0].window = {as_sample(calibration.sample(low)),
                                   as_sample(calibration.sample(high))};
  statistics.is_histogram = false;
  state.is_clamped = true;
}

}  // namespace voxseg
