#include "core/model/binning.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.hpp"
#include "core/base/radix_sort.hpp"
#include "core/base/statistics.hpp"

namespace voxseg {
namespace {

/// Fewer samples are split sooner than another thread could start on them.
constexpr std::size_t kLeastSharedSamples = 1 << 11;

std::vector<float> channel_of(std::span<const float> samples, std::size_t count,
                              std::size_t channel) {
  const std::span own = samples.subspan(channel * count, count);
  return {own.begin(), own.end()};
}

/// Each channel's interdecile range.
std::vector<double> widths_of(std::span<const float> samples, std::size_t channels) {
  std::vector<double> widths(channels);
  for (std::size_t i = 0; i < channels; ++i) {
    const std::vector<float> values = channel_of(samples, samples.size() / channels, i);
    widths[i] = static_cast<double>(quantile_of(values, 0.9)) - quantile_of(values, 0.1);
  }
  return widths;
}

std::vector<float> samples_among(std::span<const float> samples, std::size_t count,
                                 std::span<const std::uint32_t> chosen) {
  std::vector<float> some;
  for (std::size_t first = 0; first < samples.size(); first += count) {
    for (const std::uint32_t i : chosen) some.push_back(samples[first + i]);
  }
  return some;
}

}  // namespace

Binning::Binning(std::vector<float> samples, std::size_t count, unsigned depth,
                 std::span<const float> tolerances)
    : depth_(depth),
      tolerances_(tolerances.begin(), tolerances.end()),
      splits_(std::size_t{1} << depth) {
  if (count == 0) return;
  if (samples.size() == count) {
    radix_sort(samples);
    divide_sorted(1, samples);
    return;
  }
  const std::vector<double> widths = widths_of(samples, samples.size() / count);
  divide(1, std::move(samples), widths);
}

Binning::Binning(std::span<const float> samples, std::size_t count,
                 const std::vector<std::uint32_t>& chosen, unsigned depth,
                 std::span<const float> tolerances)
    : Binning([&] {
        const std::vector<std::uint32_t> some = at_most_of(chosen, kMostSamples);
        return Binning(samples_among(samples, count, some), some.size(), depth, tolerances);
      }()) {}

float Binning::threshold_for(std::size_t channel, std::span<const float> keys, float median) const {
  if (tolerances_.empty()) return median;
  // Samples of different orders of magnitude are never equal, such as a spline's fading ringing.
  const float tolerance = std::min(tolerances_[channel], std::abs(median) / 2);
  const float low = median - tolerance;
  const float high = median + tolerance;
  // The one that splits more evenly is taken.
  const auto below = std::ranges::count_if(keys, [&](float key) { return key <= low; });
  const auto above = std::ranges::count_if(keys, [&](float key) { return key > high; });
  return below > above ? low : high;
}

void Binning::divide_sorted(std::size_t node, std::span<const float> samples) {
  if (node >= bins() || samples.empty()) return;
  const float threshold = splits_[node].threshold =
      threshold_for(0, samples, samples[(samples.size() - 1) / 2]);
  const auto upper = std::ranges::upper_bound(samples, threshold);
  divide_sorted(2 * node, {samples.begin(), upper});
  divide_sorted(2 * node + 1, {upper, samples.end()});
}

void Binning::divide(std::size_t node, std::vector<float> samples, std::span<const double> widths) {
  if (node >= bins() || samples.empty()) return;
  const std::size_t count = samples.size() / widths.size();
  KdTree::Split& split = splits_[node];
  std::vector<double> relative = widths_of(samples, widths.size());
  for (std::size_t i = 0; i < widths.size(); ++i) relative[i] /= std::max(widths[i], 1e-30);
  split.channel = static_cast<std::uint32_t>(std::ranges::max_element(relative) - relative.begin());
  const std::vector<float> keys = channel_of(samples, count, split.channel);
  const float threshold = split.threshold =
      threshold_for(split.channel, keys, quantile_of(keys, 0.5));

  // The lower samples stay where they are. A branch would be mispredicted half the time.
  std::vector<float> upper(samples.size());
  std::size_t above = 0;
  for (std::size_t first = 0; first < samples.size(); first += count) {
    for (std::size_t i = 0; i < count; ++i) {
      samples[first + i - above] = upper[above] = samples[first + i];
      above += keys[i] > threshold ? 1 : 0;
    }
  }
  samples.resize(samples.size() - above);
  upper.resize(above);
  const auto divide_lower = [&] { divide(2 * node, std::move(samples), widths); };
  const auto divide_upper = [&] { divide(2 * node + 1, std::move(upper), widths); };
  if (count >= kLeastSharedSamples) return side_by_side({divide_lower, divide_upper});
  divide_lower();
  divide_upper();
}

}  // namespace voxseg
