#include "core/model/screening.hpp"

#include "core/model/heavy_tails.hpp"
#include "core/model/small_classes.hpp"
#include "core/ops/spikes/spikes.hpp"

namespace voxseg {

void screen(FitState& state, const FitOptions& options, StageLog& stages) {
  if (state.is_fixed || options.stop_after == Stage::kmeans) return;
  const bool is_automatic = state.start == Start::automatic;
  Scan fitted = state.fitted();
  const auto has_class_to_spare = [&] {
    return is_automatic && state.start_quantiles.empty() &&
           may_have_small_class(fitted, state.statistics, options);
  };
  const auto measure_again = [&](std::span<const Window> windows) {
    state.statistics =
        intensity_statistics(fitted, is_automatic ? options.classes : 2, options.outliers, windows);
  };
  bool spares = has_class_to_spare();
  if (const auto margins =
          options.outliers == Outliers::kept ? std::nullopt : spike_margins(fitted, spares)) {
    // Spikes that lie side by side go in the second round.
    state.scan = despiked(despiked(state.scan, *margins), *margins);
    state.is_despiked = true;
    fitted.samples = state.scan.samples;
    measure_again(windows_without_tails(fitted));
    spares = has_class_to_spare();
    stages.end("spikes");
  }
  if (auto small = spares ? find_small_classes(fitted, state.statistics, options) : std::nullopt) {
    measure_again(small->windows);
    state.small_classes = small->count;
    state.model = state.covariance == Covariance::tied ? pooled(small->model) : small->model;
    state.is_fixed = true;
    stages.end("small classes");
  }
}

MemoryNeed memory_to_screen(const JobShape& shape, const FitOptions& options) {
  // Spikes are removed in a copy, by way of another.
  const std::size_t copy = options.keep_model ? 0 : shape.sample_bytes;
  return {.passing = copy, .occasional = copy};
}

}  // namespace voxseg
