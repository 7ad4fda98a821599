// Robust classes on a sample of the voxels, which a few far ones do not move.
#pragma once

#include "core/fit/survey.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {

/// A value for each channel, in sample units.
using Place = std::vector<double>;

struct Centre {
  Place mean;
  Place sd;
  double weight = 0;
  /// Its voxels differ from their neighbours as much as from any other, so by noise alone.
  bool is_grainy = false;

  [[nodiscard]] double along(const Place& a, const Place& b) const {
    double sum = 0;
    for (std::size_t i = 0; i < mean.size(); ++i)
      sum += (a[i] - mean[i]) * (b[i] - mean[i]) / (sd[i] * sd[i]);
    return sum;
  }
  /// Less what the noise of further channels adds.
  [[nodiscard]] double distance(const Place& place) const {
    return std::sqrt(along(place, place)) - std::sqrt(static_cast<double>(mean.size())) + 1;
  }
  /// 0 at the mean, and 1 at `end`.
  [[nodiscard]] double part_of_way(const Place& place, const Place& end) const {
    return along(place, end) / along(end, end);
  }
};

/// Some of the voxels inside, not clamped.
struct Drawn {
  Drawn(const Scan& scan, const Survey& survey, std::size_t wanted) : channels(scan.channels()) {
    std::vector<double> spreads;
    for (const ChannelSurvey& channel : survey.channels) spreads.push_back(channel.spread);
    probes = probes_at(scan, std::vector(channels, kAllSamples), spreads,
                       sample_voxels(scan, wanted / divide_up(channels, 4)));
  }

  [[nodiscard]] std::size_t size() const { return probes.roughness.size(); }

  template <class Value>
  const Place& at(std::size_t voxel, Place& place, const Value& value) const {
    place.resize(channels);
    for (std::size_t i = 0; i < channels; ++i) place[i] = value(i * size() + voxel);
    return place;
  }
  const Place& own(std::size_t voxel, Place& place) const {
    return at(voxel, place, [&](std::size_t i) { return probes.own[i]; });
  }
  const Place& local(std::size_t voxel, Place& place) const {
    return at(voxel, place, [&](std::size_t i) { return probes.local_means[i]; });
  }
  const Place& around(std::size_t voxel, Place& place) const {
    return at(voxel, place, [&](std::size_t i) { return probes.neighbours_mean(i); });
  }

  std::size_t channels;
  Probes probes;
};

std::size_t nearest_of(std::span<const Centre> centres, const Place& place);

/// Each is as wide as the noise.
std::vector<Centre> kmeans_centres(const Survey& survey, std::size_t classes, std::uint64_t seed);

/// Whether local means, which have less noise, peak between two classes. Where the user asks for
/// just a pair, it is enough that they show no valley: a shaded solid has none.
bool has_split(std::span<const Centre> centres, const Drawn& drawn, bool is_pair);

/// Medians and robust widths, which a few far voxels do not move.
void settle(std::vector<Centre>& centres, const Drawn& drawn);

/// How many times as wide as the noise it is, in any channel.
double widening(const Centre& settled, const Centre& as_noise);

}  // namespace voxseg
