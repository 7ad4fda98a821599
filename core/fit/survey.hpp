#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/fit/noise.hpp"
#include "core/fit/optimal_partition.hpp"
#include "core/fit/options.hpp"
#include "core/ops/convert/convert.hpp"

namespace voxseg {

/// In sample units.
struct ChannelSurvey {
  /// Leaves out the few samples that lie far beyond all the rest.
  Window window{};
  /// Of the samples in the window.
  double mean = 0;
  double spread = 0;
  /// No class gets narrower than this, so that a constant one keeps a finite density.
  double least_sd = 0;
  std::optional<Noise> noise = std::nullopt;
  /// The noise, if values pile up at an end of the range: they are no class of their own.
  double least_clipped_sd = 0;

  /// Nor narrower than a step of a float at its mean.
  [[nodiscard]] double least_sd_at(double class_mean) const {
    return std::max({least_sd, least_clipped_sd, std::abs(class_mean) * 0x1p-23});
  }
};

/// What is learnt about a scan's samples before any fit.
struct Survey {
  std::uint64_t inside_voxels = 0;
  std::vector<Calibration> calibrations;
  std::vector<ChannelSurvey> channels;

  /// For one channel: the distinct samples in the window, rising. For integer data they are counted
  /// over every voxel; for floats, usually over a subset.
  std::vector<ValueCount> values;
  bool is_histogram = false;
  /// Their best split into the classes.
  std::vector<Run> partition;

  /// For several channels: the clamped samples of some thousand voxels, with enough distinct ones
  /// among them, channel by channel.
  std::vector<float> subset;

  [[nodiscard]] std::vector<Window> windows() const;
};

/// Throws an input error unless the voxels that are inside have `classes` distinct values. `kept`
/// may give each channel its window.
Survey survey_scan(const Scan& scan, int classes, Outliers outliers = Outliers::left_out,
                   std::span<const Window> kept = {});

}  // namespace voxseg
