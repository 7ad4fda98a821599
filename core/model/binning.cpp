#include "core/model/binning.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/base/statistics.hpp"

namespace voxseg {

Binning::Binning(std::span<const float> samples, std::size_t count,
                 const std::vector<std::uint32_t>& chosen, unsigned depth)
    : depth_(depth), splits_(std::size_t{1} << depth) {
  // This gives each of the finest bins 64.
  constexpr std::size_t kMostSamples = 1 << 13;
  std::vector<std::vector<std::uint32_t>> members(2 * bins());
  members[1] = at_most_of(chosen, kMostSamples);
  const auto values_at = [&](std::size_t node, std::size_t channel) {
    std::vector<float> values(members[node].size());
    std::ranges::transform(members[node], values.begin(),
                           [&](std::uint32_t i) { return samples[channel * count + i]; });
    return values;
  };
  // The interdecile range.
  const auto width = [&](std::size_t node, std::size_t channel) {
    const std::vector<float> values = values_at(node, channel);
    return static_cast<double>(quantile_of(values, 0.9)) - quantile_of(values, 0.1);
  };
  const std::size_t channels = count > 0 ? samples.size() / count : 0;
  std::vector<double> whole_widths;
  const auto divide = [&](std::size_t node) {
    if (members[node].empty()) return;
    KdTree::Split& split = splits_[node];
    // A channel's width counts in proportion to its width at the root.
    double widest = 0;
    for (std::uint32_t channel = 0; channels > 1 && channel < channels; ++channel) {
      const double own = width(node, channel);
      if (node == 1) whole_widths.push_back(std::max(own, 1e-30));
      if (own / whole_widths[channel] <= widest) continue;
      widest = own / whole_widths[channel];
      split.channel = channel;
    }
    split.threshold = quantile_of(values_at(node, split.channel), 0.5);
    std::vector<std::uint32_t>& lower = members[2 * node] = members[node];
    std::vector<std::uint32_t>& upper = members[2 * node + 1] = members[node];
    // A branch here would be mispredicted half the time.
    std::size_t above = 0;
    std::size_t done = 0;
    for (const std::uint32_t i : members[node]) {
      lower[done++ - above] = upper[above] = i;
      above += samples[split.channel * count + i] > split.threshold ? 1 : 0;
    }
    lower.resize(done - above);
    upper.resize(above);
  };
  for (std::size_t first = 1; first < bins(); first *= 2)
    for_pieces(first, 1, [&](Range node) { divide(first + node.begin); });
}

}  // namespace voxseg
