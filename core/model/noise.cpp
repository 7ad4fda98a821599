#include "core/model/noise.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/statistics.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

/// In voxels. The median of so many has a standard error of 2 % and of 12 %.
struct NoiseParameters {
  std::size_t sample_voxels = 1 << 12;
  std::size_t least_residuals = 100;
};
constexpr NoiseParameters kNoise;

/// The squares of its weights add up to 1. Axes too short for it are left out.
std::vector<Tap<double>> second_differences(const Extent& extent, int lag) {
  std::vector<Tap<double>> taps{{{}, 1}};
  for (int axis = 0; axis < 3; ++axis) {
    if (extent.axes()[axis] < 5) continue;
    std::vector<Tap<double>> wider;
    for (const Tap<double>& tap : taps) {
      for (const int step : {-lag, 0, lag}) {
        const Site aside{axis == 0 ? step : 0, axis == 1 ? step : 0, axis == 2 ? step : 0};
        wider.push_back({tap.offset + aside, tap.weight * (step == 0 ? -2 : 1) / std::sqrt(6.0)});
      }
    }
    taps = std::move(wider);
  }
  return taps;
}

/// `residuals` are one channel's, at voxels that have the `samples`.
std::optional<double> noise_of(std::span<const double> residuals, const float* samples) {
  std::vector<double> sizes;
  std::map<float, std::size_t> constants;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    if (residuals[i] == Residuals::kConstant) ++constants[samples[i]];
    if (residuals[i] >= 0) sizes.push_back(residuals[i]);
  }
  // One constant value is a background that has been filled in. Any other is a tissue without
  // noise.
  std::size_t background = 0;
  for (const auto& [value, count] : constants) {
    sizes.insert(sizes.end(), std::min(count, background), 0);
    background = std::max(count, background);
  }
  if (sizes.size() < kNoise.least_residuals) return std::nullopt;
  return median_of(std::move(sizes), Median::upper) / kMadPerSd;
}

}  // namespace

std::vector<std::optional<Noise>> measure_noise(const Scan& scan) {
  const VoxelList voxels = sample_voxels(scan, kNoise.sample_voxels);
  const std::vector<float> samples = samples_at(scan, voxels);
  const auto at_lag = [&](int lag) {
    return residuals_at(scan, second_differences(scan.grid.extent, lag), voxels);
  };
  const std::vector<double> near = at_lag(1);
  const std::vector<double> far = at_lag(2);
  return map_pieces(scan.channels(), 1, [&](Range channel) -> std::optional<Noise> {
    const std::size_t first = channel.begin * voxels.size();
    const auto noise_in = [&](std::span<const double> residuals) {
      return noise_of(residuals.subspan(first, voxels.size()), samples.data() + first);
    };
    const std::optional<double> fine = noise_in(near);
    if (!fine) return std::nullopt;
    return Noise{*fine, std::max(*fine, noise_in(far).value_or(0))};
  });
}

}  // namespace voxseg
