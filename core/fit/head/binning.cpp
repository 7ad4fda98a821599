#include "core/fit/head/binning.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/fit/quantile.hpp"

namespace voxseg {

Binning::Binning(std::span<const float> samples, std::size_t count,
                 std::vector<std::uint32_t> chosen, unsigned depth)
    : depth_(depth), splits_(std::size_t{1} << depth) {
  constexpr std::size_t kMostSamples = 1 << 13;
  std::vector<std::vector<std::uint32_t>> members(2 * bins());
  for (std::size_t i = 0; i < chosen.size(); i += divide_up(chosen.size(), kMostSamples))
    members[1].push_back(chosen[i]);
  const auto values_at = [&](std::size_t node, std::size_t channel) {
    std::vector<float> values;
    for (const std::uint32_t i : members[node]) values.push_back(samples[channel * count + i]);
    return values;
  };
  const auto width = [&](std::size_t node, std::size_t channel) {
    const std::vector<float> values = values_at(node, channel);
    return static_cast<double>(quantile_of(values, 0.9)) - quantile_of(values, 0.1);
  };
  const std::size_t channels = count > 0 ? samples.size() / count : 0;
  std::vector<double> whole_widths;
  for (std::size_t node = 1; node < bins(); ++node) {
    if (members[node].empty()) continue;
    Quantiser::Split& split = splits_[node];
    // The channel that is still widest, as a part of what it was at first.
    double widest = 0;
    for (std::uint32_t channel = 0; channels > 1 && channel < channels; ++channel) {
      const double own = width(node, channel);
      if (node == 1) whole_widths.push_back(std::max(own, 1e-30));
      if (own / whole_widths[channel] <= widest) continue;
      widest = own / whole_widths[channel];
      split.channel = channel;
    }
    split.border = quantile_of(values_at(node, split.channel), 0.5);
    for (const std::uint32_t i : members[node])
      members[2 * node + (samples[split.channel * count + i] > split.border ? 1 : 0)].push_back(i);
  }
}

}  // namespace voxseg
