// Pure classes from voxels that an atlas places well within each.
#pragma once

#include <span>

#include "core/model/fit_state.hpp"

namespace voxseg {

class Anchors {
 public:
  /// Takes the state's samples at each class's voxels, as far as they are inside, and rejects those
  /// that lie far from their class's median. The state must outlive it.
  Anchors(const FitState& state, std::span<const VoxelList> voxels);

  /// Whether the class had enough voxels for a mean.
  [[nodiscard]] bool has(std::size_t k) const { return has_[k] != 0; }

  /// Discards a class's samples, and puts its mean here.
  void replace(std::size_t k, std::vector<double> mean);

  /// Equally likely classes with one diagonal covariance, so that a mixed voxel goes to the class
  /// that fills most of it. Channels vary together as tissues mix, and a full covariance would
  /// discount that and tilt the borders.
  [[nodiscard]] Model model();

 private:
  const IntensityStatistics& statistics_;
  std::vector<std::uint8_t> has_;
  /// For each class and channel, in sample units.
  std::vector<std::vector<double>> medians_;
  /// For each channel.
  std::vector<std::vector<float>> samples_;
  std::vector<Label> labels_;
};

}  // namespace voxseg
