#include "core/model/fit_state.hpp"

#include "core/ops/mask/mask.hpp"

namespace voxseg {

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

void clamp_intensities(FitState& state, double low, double high) {
  IntensityStatistics& statistics = state.statistics;
  const auto sample = [&](double value) {
    return static_cast<float>(std::clamp<double>(statistics.calibrations[0].sample(value),
                                                 kAllSamples.low, kAllSamples.high));
  };
  statistics.channels[0].window = {sample(low), sample(high)};
  statistics.is_histogram = false;
  state.is_clamped = true;
}

}  // namespace voxseg
