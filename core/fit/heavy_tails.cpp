#include "core/fit/heavy_tails.hpp"

#include "core/fit/quantile.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

struct Spikes {
  /// The usual standard deviation among a voxel's neighbours.
  double noise = 0;
  /// As shares of the voxels.
  double up = 0;
  double down = 0;
};

Spikes spikes_in(const Scan& channel, const VoxelList& voxels) {
  const Probes probes = probes_at(channel, {&kAllSamples, 1}, std::array{1.0}, voxels);
  const double freedom =
      5 - 2.0 * static_cast<double>(std::ranges::count(channel.grid.extent.axes(), 1U));
  if (freedom < 3) return {};
  std::vector<double> spreads;
  for (const double roughness : probes.roughness) {
    if (roughness > 0 && std::isfinite(roughness))
      spreads.push_back(std::sqrt(roughness / freedom));
  }
  if (spreads.size() < 500) return {};
  Spikes spikes{quantile_of(spreads, 0.5)};
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    const double lead = probes.own[i] - probes.neighbours_mean(i);
    const double size = std::abs(lead);
    // Those that lie still further out are outliers, and no tail.
    if (size > 5 * std::sqrt(probes.roughness[i] / freedom) && size > 4 * spikes.noise &&
        size < 20 * spikes.noise)
      (lead > 0 ? spikes.up : spikes.down) += 1 / static_cast<double>(spreads.size());
  }
  return spikes;
}

}  // namespace

std::optional<std::vector<float>> spike_margins(const Scan& scan, bool is_class_to_spare) {
  // Gaussian noise has next to none, and a CT, whose noise is uneven, has up to half of this.
  constexpr double kLeastSpikes = 0.006;
  const VoxelList voxels = sample_voxels(scan, (1 << 13) / divide_up(scan.channels(), 16));
  std::vector<float> margins;
  bool has_spikes = false;
  for (std::size_t i = 0; i < scan.channels(); ++i) {
    const auto [noise, up, down] = spikes_in(scan.channel(i), voxels);
    const bool is_heavy =
        up + down > kLeastSpikes && (!is_class_to_spare || std::min(up, down) > (up + down) / 4);
    margins.push_back(is_heavy ? static_cast<float>(noise) : INFINITY);
    has_spikes |= is_heavy;
  }
  return has_spikes ? std::optional(margins) : std::nullopt;
}

std::vector<Window> windows_without_tails(const Scan& scan) {
  const VoxelList voxels = sample_voxels(scan, 1 << 13);
  std::vector<Window> windows;
  for (std::size_t i = 0; i < scan.channels(); ++i) {
    const std::vector<float> samples = samples_at(scan.channel(i), voxels);
    const float low = quantile_of(samples, 0.01);
    const float high = quantile_of(samples, 0.99);
    windows.push_back(low < high ? Window{low - (high - low) / 4, high + (high - low) / 4}
                                 : kAllSamples);
  }
  return windows;
}

}  // namespace voxseg
