#include "core/model/heavy_tails.hpp"

#include "core/base/statistics.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

/// Chosen on phantoms with Student's t noise, and on CTs.
struct SpikeParameters {
  std::size_t sample_voxels = 1 << 13;
  /// With fewer that have neighbours, nothing is concluded.
  std::size_t least_voxels = 500;
  /// A spike lies so many of its own neighbours' standard deviations from their mean,
  double least_local_sds = 5;
  /// and between so many of the usual ones. What lies still further out is an outlier, and no tail.
  double least_usual_sds = 4;
  double most_usual_sds = 20;
  /// The proportion of spikes that makes a tail heavy. Gaussian noise has next to none, and a CT,
  /// whose noise is uneven, has up to half of this.
  double least_spikes = 0.006;
  /// Spikes count as two-sided if this proportion of them goes the rarer way.
  double least_other_side = 0.25;
  /// The windows are the range between these quantiles, widened by this proportion each way.
  double low_quantile = 0.01;
  double high_quantile = 0.99;
  float widening = 0.25;
};
constexpr SpikeParameters kSpikes;

struct Spikes {
  /// The usual standard deviation among a voxel's neighbours.
  double noise = 0;
  /// The proportions of the voxels that are bright and dark spikes.
  double up = 0;
  double down = 0;
};

Spikes spikes_in(const Scan& channel, const VoxelList& voxels) {
  const Neighbourhoods around =
      neighbourhoods_at(channel, {&kAllSamples, 1}, std::array{1.0}, voxels);
  // Six neighbours have five degrees of freedom, and an axis of one voxel takes two away.
  const double freedom =
      5 - 2.0 * static_cast<double>(std::ranges::count(channel.grid.extent.axes(), 1U));
  if (freedom < 3) return {};
  std::vector<double> sds;
  for (const double roughness : around.roughness) {
    if (roughness > 0 && std::isfinite(roughness)) sds.push_back(std::sqrt(roughness / freedom));
  }
  if (sds.size() < kSpikes.least_voxels) return {};
  Spikes spikes{quantile_of(sds, 0.5)};
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    const double difference = around.own[i] - around.neighbours_mean(i);
    const double size = std::abs(difference);
    if (size > kSpikes.least_local_sds * std::sqrt(around.roughness[i] / freedom) &&
        size > kSpikes.least_usual_sds * spikes.noise &&
        size < kSpikes.most_usual_sds * spikes.noise)
      (difference > 0 ? spikes.up : spikes.down) += 1 / static_cast<double>(sds.size());
  }
  return spikes;
}

}  // namespace

std::optional<std::vector<float>> spike_margins(const Scan& scan, bool is_class_to_spare) {
  const VoxelList voxels =
      sample_voxels(scan, kSpikes.sample_voxels / divide_up(scan.channels(), 16));
  std::vector<float> margins;
  bool has_spikes = false;
  for (std::size_t i = 0; i < scan.channels(); ++i) {
    const auto [noise, up, down] = spikes_in(scan.channel(i), voxels);
    const bool is_heavy =
        up + down > kSpikes.least_spikes &&
        (!is_class_to_spare || std::min(up, down) > kSpikes.least_other_side * (up + down));
    margins.push_back(is_heavy ? static_cast<float>(noise) : INFINITY);
    has_spikes |= is_heavy;
  }
  return has_spikes ? std::optional(margins) : std::nullopt;
}

std::vector<Window> windows_without_tails(const Scan& scan) {
  const VoxelList voxels = sample_voxels(scan, kSpikes.sample_voxels);
  std::vector<Window> windows;
  for (std::size_t i = 0; i < scan.channels(); ++i) {
    const std::vector<float> samples = samples_at(scan.channel(i), voxels);
    const float low = quantile_of(samples, kSpikes.low_quantile);
    const float high = quantile_of(samples, kSpikes.high_quantile);
    const float margin = kSpikes.widening * (high - low);
    windows.push_back(low < high ? Window{low - margin, high + margin} : kAllSamples);
  }
  return windows;
}

}  // namespace voxseg
