#pragma once

#include "core/model/intensity_statistics.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {

/// A value for each channel, in sample units.
using Intensity = std::vector<double>;

/// A random sample of the voxels inside, each with its six neighbours.
struct NeighbourhoodSample : Neighbourhoods {
  /// About `wanted` voxels. Their neighbours are clamped to a window for each channel.
  NeighbourhoodSample(const Scan& scan, const IntensityStatistics& statistics,
                      std::span<const Window> windows, std::size_t wanted)
      : voxels(sample_voxels(scan, wanted)), channels(scan.channels()) {
    std::vector<double> sds;
    for (const ChannelStatistics& channel : statistics.channels) sds.push_back(channel.sd);
    static_cast<Neighbourhoods&>(*this) = neighbourhoods_at(scan, windows, sds, voxels);
  }

  // Each fills `into` for one of the voxels, and returns it.

  const Intensity& own_at(std::size_t voxel, Intensity& into) const {
    return gather(voxel, into, [&](std::size_t i) { return own[i]; });
  }
  const Intensity& local_mean_at(std::size_t voxel, Intensity& into) const {
    return gather(voxel, into, [&](std::size_t i) { return local_means[i]; });
  }
  const Intensity& neighbours_mean_at(std::size_t voxel, Intensity& into) const {
    return gather(voxel, into, [&](std::size_t i) { return neighbours_mean(i); });
  }

  VoxelList voxels;
  std::size_t channels;

 private:
  template <class Value>
  const Intensity& gather(std::size_t voxel, Intensity& into, const Value& value) const {
    into.resize(channels);
    for (std::size_t i = 0; i < channels; ++i) into[i] = value(i * size() + voxel);
    return into;
  }
};

}  // namespace voxseg
