#include "core/fit/denoising.hpp"

#include <algorithm>

#include "core/ops/denoise/denoise.hpp"

namespace voxseg {

bool is_noisy(const Survey& survey) {
  return std::ranges::any_of(survey.channels, [](const ChannelSurvey& channel) {
    return channel.noise && channel.noise->fine > channel.least_sd;
  });
}

Scan denoised(Scan scan, const Survey& survey) {
  // A neighbour's weight falls by a factor of e when the cubes differ by this part more than noise.
  constexpr double kTolerance = 0.3;
  // Keeping some of a voxel's own value keeps structures that no neighbour repeats.
  constexpr float kStrength = 0.75;
  std::vector<float> scales;
  for (const ChannelSurvey& channel : survey.channels) {
    const double sd = std::max(channel.noise.value_or(Noise{}).fine, channel.least_sd);
    scales.push_back(static_cast<float>(1 / sd));
  }
  auto terms = static_cast<double>(scan.channels());
  for (const std::size_t size : scan.grid.extent.axes())
    terms *= static_cast<double>(std::min<std::size_t>(size, 3));
  scan.samples = non_local_means(
      scan, {static_cast<float>(kLog2E / (2 * terms * kTolerance)), kStrength}, scales);
  return scan;
}

}  // namespace voxseg
