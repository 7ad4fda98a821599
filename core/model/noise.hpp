// Estimates the noise from second differences (Immerkaer 1996), taken along all axes in turn. These
// vanish on smooth shading and on flat edges, so that
//
//   sigma = median |(1, -2, 1) x (1, -2, 1) x (1, -2, 1) * image| / (sqrt(6)^3 0.6745).
#pragma once

#include <optional>
#include <vector>

#include "core/ops/scan.hpp"

namespace voxseg {

/// A channel's noise, as standard deviations in sample units.
struct Noise {
  /// From differences over one voxel.
  double fine = 0;
  /// From differences over two, which catch noise that interpolation has spread, and with it some
  /// of the finest anatomy.
  double coarse = 0;
};

/// A channel gets nothing if too few of the sampled voxels have all their neighbours.
std::vector<std::optional<Noise>> measure_noise(const Scan& scan);

}  // namespace voxseg
