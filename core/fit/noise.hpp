#pragma once

#include <optional>
#include <vector>

#include "core/ops/scan.hpp"

namespace voxseg {

constexpr double kMedianSizeOfNormal = 0.6745;

/// A channel's noise, as standard deviations in sample units.
struct Noise {
  /// What differs from each voxel to the next.
  double fine = 0;
  /// Also what interpolation has spread over two voxels, with some of the finest anatomy.
  double coarse = 0;
};

/// For each channel, from the median size of the second differences, taken along all axes in turn,
/// at some thousand voxels. They vanish on smooth shading and on flat edges. Nothing if too few
/// have all their neighbours.
std::vector<std::optional<Noise>> measure_noise(const Scan& scan);

}  // namespace voxseg
