#pragma once

#include <optional>
#include <span>

#include "core/base/image.hpp"

namespace voxseg {

/// A channel's noise, as standard deviations in sample units.
struct Noise {
  /// What differs from each voxel to the next.
  double fine = 0;
  /// Also what interpolation has spread over two voxels, with some of the finest anatomy.
  double coarse = 0;
};

/// From the median size of the second differences, taken along all axes in turn, around `voxels`.
/// They vanish on smooth shading and on flat edges. Nothing if too few have all their neighbours.
std::optional<Noise> measure_noise(const Image& image, std::size_t channel,
                                   std::span<const std::size_t> voxels);

}  // namespace voxseg
