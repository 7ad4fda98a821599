// Both count the voxels inside that have a sample beyond its window.
#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// For one channel. It also gives them a label, by their side.
struct LabelOutliers {
  static constexpr const char* kName = "labelling the outliers";

  SampleView samples;
  Window window;
  Label low;
  Label high;
  /// The patch's.
  Label* labels;

  [[nodiscard]] static Cost cost() { return {120, 120}; }

  VOXSEG_HOST_DEVICE std::uint32_t operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const float sample = samples[index];
    const Label label = labels[index];
    const bool is_low = sample < window.low;
    const bool is_outlier = (label != kOutside) & (is_low | (sample > window.high));
    labels[index] = is_outlier ? (is_low ? low : high) : label;
    return is_outlier ? 1 : 0;
  }
};

struct CountOutliers {
  static constexpr const char* kName = "counting the outliers";

  ClampedSamples samples;

  [[nodiscard]] Cost cost() const { return {80 + 40.0 * samples.channels, 80}; }

  VOXSEG_HOST_DEVICE std::uint32_t operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    Point<kMaxChannels> x;
    return patch.labels[index] != kOutside && !samples.load(index, x) ? 1 : 0;
  }
};

void on_cpu(const LabelOutliers& op, const Slab& slab);
void on_cpu(const CountOutliers& op, const Slab& slab);

}  // namespace voxseg
