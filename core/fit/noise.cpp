#include "core/fit/noise.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fit/sampling.hpp"
#include "core/stencil.hpp"

namespace voxseg {
namespace {

constexpr std::size_t kLeastResiduals = 100;
constexpr double kMedianSizeOfNormal = 0.6745;

struct Tap {
  Site offset;
  double factor;
};

/// Its factors' squares add up to 1. Axes too short for it are left out.
std::vector<Tap> second_differences(const Extent& extent, int lag) {
  std::vector<Tap> taps{{{}, 1}};
  for (int axis = 0; axis < 3; ++axis) {
    if (extent.axes()[axis] < 5) continue;
    std::vector<Tap> wider;
    for (const Tap& tap : taps) {
      for (const int step : {-lag, 0, lag}) {
        const Site aside{axis == 0 ? step : 0, axis == 1 ? step : 0, axis == 2 ? step : 0};
        wider.push_back({tap.offset + aside, tap.factor * (step == 0 ? -2 : 1) / std::sqrt(6.0)});
      }
    }
    taps = std::move(wider);
  }
  return taps;
}

template <class Sample>
std::optional<double> noise_at_lag(const Image& image, std::span<const Sample> samples,
                                   std::span<const std::size_t> voxels, int lag) {
  const Patch patch = StencilData{image.grid.extent, image.labels.span()}.patch();
  const std::vector<Tap> taps = second_differences(image.grid.extent, lag);
  std::vector<double> sizes;
  std::map<Sample, std::size_t> constants;
  for (const std::size_t voxel : voxels) {
    const Site site = site_of(voxel, image.grid.extent);
    if (std::ranges::any_of(
            taps, [&](const Tap& tap) { return patch.label(site + tap.offset) == kOutside; })) {
      continue;
    }
    double residual = 0;
    bool is_constant = true;
    for (const Tap& tap : taps) {
      const double step =
          static_cast<double>(samples[patch.index(site + tap.offset)]) - samples[voxel];
      residual += tap.factor * step;
      is_constant &= step == 0;
    }
    if (is_constant) {
      ++constants[samples[voxel]];
    } else {
      sizes.push_back(std::abs(residual));
    }
  }
  // One constant value is a background that has been filled in. Any other is a tissue without
  // noise.
  std::size_t background = 0;
  for (const auto& [value, count] : constants) {
    sizes.insert(sizes.end(), std::min(count, background), 0);
    background = std::max(count, background);
  }
  if (sizes.size() < kLeastResiduals) return std::nullopt;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle / kMedianSizeOfNormal;
}

}  // namespace

std::optional<Noise> measure_noise(const Image& image, std::size_t channel,
                                   std::span<const std::size_t> voxels) {
  return image.with_channel(channel, [&](auto samples) -> std::optional<Noise> {
    const auto by_lag = map_pieces(2, 1, [&](Range lag) {
      return noise_at_lag(image, samples, voxels, static_cast<int>(lag.end));
    });
    const std::optional<double> fine = by_lag[0];
    if (!fine) return std::nullopt;
    return Noise{*fine, std::max(*fine, by_lag[1].value_or(0))};
  });
}

}  // namespace voxseg
