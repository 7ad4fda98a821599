#include "core/model/noise.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/base/statistics.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

/// In voxels. The median of so many has a standard error of 2 % and of 12 %.
struct NoiseParameters {
  std::size_t sample_voxels = 1 << 12;
  std::size_t least_residuals = 100;
  /// Slices are repeated along an axis if this share more of the voxels show it than along any
  /// other. So many repeats lower the estimate by some 10 %.
  double least_repeated = 0.15;
};
constexpr NoiseParameters kNoise;

Site along(int axis, int step) {
  return {axis == 0 ? step : 0, axis == 1 ? step : 0, axis == 2 ? step : 0};
}

bool is_too_short(const Extent& extent, int axis) {
  return extent.axes()[axis] < 5;
}

/// The squares of its weights add up to 1. Axes too short for it are left out, as is `skipped`.
std::vector<Tap<double>> second_differences(const Extent& extent, int lag,
                                            std::optional<int> skipped) {
  std::vector<Tap<double>> taps{{{}, 1}};
  for (int axis = 0; axis < 3; ++axis) {
    if (is_too_short(extent, axis) || axis == skipped) continue;
    std::vector<Tap<double>> wider;
    for (const Tap<double>& tap : taps) {
      for (const int step : {-lag, 0, lag}) {
        wider.push_back(
            {tap.offset + along(axis, step), tap.weight * (step == 0 ? -2 : 1) / std::sqrt(6.0)});
      }
    }
    taps = std::move(wider);
  }
  return taps;
}

/// The axis along which slices are copies of their neighbours, as where thick ones fill a finer
/// grid. Differences along it would miss their noise.
std::optional<int> repeated_axis(const Scan& scan, const VoxelList& voxels) {
  std::array<double, 3> shares{};
  for (int axis = 0; axis < 3; ++axis) {
    if (is_too_short(scan.grid.extent, axis)) return std::nullopt;
    // Each pair cancels exactly in a copy. A constant neighbourhood has another mark than 0.
    std::vector<Tap<double>> taps;
    for (const Tap<double>& tap : second_differences(scan.grid.extent, 1, axis))
      taps.insert(taps.end(), {tap, {tap.offset + along(axis, 1), -tap.weight}});
    const std::vector<double> residuals = residuals_at(scan.channel(0), taps, voxels);
    const auto varied = std::ranges::count_if(residuals, [](double size) { return size >= 0; });
    if (std::cmp_less(varied, kNoise.least_residuals)) return std::nullopt;
    shares[axis] =
        static_cast<double>(std::ranges::count(residuals, 0.0)) / static_cast<double>(varied);
  }
  const auto axis = static_cast<int>(std::ranges::max_element(shares) - shares.begin());
  const double next = std::max(shares[(axis + 1) % 3], shares[(axis + 2) % 3]);
  return shares[axis] - next > kNoise.least_repeated ? std::optional(axis) : std::nullopt;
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
  return median_of(sizes, Median::upper) / kMadPerSd;
}

}  // namespace

std::vector<std::optional<Noise>> measure_noise(const Scan& scan) {
  const VoxelList voxels = sample_voxels(scan, kNoise.sample_voxels);
  const std::vector<float> samples = samples_at(scan, voxels);
  const std::optional<int> skipped = repeated_axis(scan, voxels);
  const auto at_lag = [&](int lag) {
    return residuals_at(scan, second_differences(scan.grid.extent, lag, skipped), voxels);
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
