#include "core/model/denoising.hpp"

#include <algorithm>

#include "core/ops/denoise/denoise.hpp"

namespace voxseg {
namespace {

/// Chosen on phantoms and on BrainWeb.
struct DenoisingParameters {
  /// h, as a proportion of the difference that noise alone gives two patches.
  double bandwidth = 0.3;
  /// The proportion of the way that a voxel goes to the weighted mean. Keeping some of its own
  /// value keeps structures that no neighbour repeats.
  float strength = 0.75;
};
constexpr DenoisingParameters kDenoising;

bool needs_floats(const FitOptions& options, bool has_priors) {
  return options.denoise || options.bias || options.partial_volume || has_priors;
}

}  // namespace

bool is_noisy(const IntensityStatistics& statistics) {
  return std::ranges::any_of(statistics.channels, [](const ChannelStatistics& channel) {
    return channel.noise && channel.noise->fine > channel.least_sd;
  });
}

Scan denoised(Scan scan, const IntensityStatistics& statistics) {
  std::vector<float> scales;
  for (const ChannelStatistics& channel : statistics.channels) {
    const double sd = std::max(channel.noise.value_or(Noise{}).fine, channel.least_sd);
    scales.push_back(static_cast<float>(1 / sd));
  }
  auto terms = static_cast<double>(scan.channels());
  for (const std::size_t size : scan.grid.extent.axes())
    terms *= static_cast<double>(std::min<std::size_t>(size, 3));
  scan.samples = non_local_means(
      scan, {static_cast<float>(kLog2E / (2 * terms * kDenoising.bandwidth)), kDenoising.strength},
      scales);
  return scan;
}

void prepare_samples(FitState& state, const FitOptions& options, StageLog& stages) {
  state.has_own_floats =
      needs_floats(options, state.prior_codes.count() > 0 || state.start == Start::anchored);
  if (state.has_own_floats) state.scan = in_floats(state.scan);
  state.is_denoised = options.denoise && is_noisy(state.statistics);
  if (!state.is_denoised) return;
  state.scan = denoised(std::move(state.scan), state.statistics);
  stages.end("denoise");
}

MemoryNeed memory_to_prepare(const JobShape& shape, const FitOptions& options) {
  return {.lasting = needs_floats(options, shape.has_priors) ? shape.float_bytes() : 0,
          .passing = options.denoise ? shape.float_bytes() : 0};
}

MemoryNeed memory_for_floats(const JobShape& shape, const FitOptions& options) {
  return {.lasting = needs_floats(options, shape.has_priors) ? 0 : shape.float_bytes()};
}

}  // namespace voxseg
