#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/model/noise.hpp"
#include "core/model/optimal_partition.hpp"
#include "core/model/options.hpp"
#include "core/ops/convert/convert.hpp"

namespace voxseg {

/// In sample units.
struct ChannelStatistics {
  /// It leaves out the few samples that lie far beyond all the rest.
  Window window{};
  /// These two are of the samples in the window.
  double mean = 0;
  double sd = 0;
  /// No class gets narrower than this, so that a constant one keeps a finite density.
  double least_sd = 0;
  std::optional<Noise> noise = std::nullopt;
  /// If values pile up at an end of the range, this is the noise, so that they get no class alone.
  double least_clipped_sd = 0;

  /// The floor of a class's sd, which is also at least a step of a float at its mean.
  [[nodiscard]] double least_sd_at(double class_mean) const {
    return std::max({least_sd, least_clipped_sd, std::abs(class_mean) * 0x1p-23});
  }
};

/// What is measured of a scan's samples before any fit.
struct IntensityStatistics {
  std::uint64_t inside_voxels = 0;
  std::vector<Calibration> calibrations;
  std::vector<ChannelStatistics> channels;

  /// For one channel: the distinct samples in the window, rising. For integer data they are counted
  /// over every voxel; for floats, usually over a subset.
  std::vector<ValueCount> values;
  bool is_histogram = false;
  /// Their optimal partition into the classes.
  std::vector<Statistics> partition;

  /// For several channels: the clamped samples of some thousand voxels, with enough distinct ones
  /// among them, channel by channel.
  std::vector<float> subset;

  [[nodiscard]] std::vector<Window> windows() const;
};

/// Throws an input error unless the voxels that are inside have `classes` distinct values. `kept`
/// may give each channel its window.
IntensityStatistics intensity_statistics(const Scan& scan, int classes,
                                         Outliers outliers = Outliers::left_out,
                                         std::span<const Window> kept = {});

}  // namespace voxseg
