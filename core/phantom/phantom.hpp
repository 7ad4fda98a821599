#pragma once

#include <cstdint>

#include "core/base/buffer.hpp"
#include "core/base/grid.hpp"
#include "core/math/label.hpp"

namespace voxseg {

struct PhantomOptions {
  Extent extent{512, 512, 76};
  int classes = 3;
  /// The standard deviation of the Gaussian noise.
  double noise = 25;
  std::uint64_t seed = 1;
  /// The shapes fill the grid whatever it is.
  Vector3 spacing{1, 1, 1};
  std::size_t contrasts = 1;
  /// The range of each contrast's bias field, in % of 1.
  double bias = 0;
  /// A voxel on a boundary mixes the classes that it holds, and has the label of the largest part.
  bool partial_volume = false;
  bool keeps_fractions = false;
};

/// Label k's mean. In the first contrast it is 100 k. The second falls like a T2, as 100 K / k, and
/// each later one turns the first by one more class.
double phantom_mean(int label, int classes, std::size_t contrast);

struct Phantom {
  Grid grid;
  /// A volume for each contrast.
  Buffer<float> intensities;
  Buffer<Label> truth;
  /// A volume for each class, if they were to be kept.
  Buffer<float> fractions;
  /// A volume for each contrast, if there is a bias.
  Buffer<float> bias;
};

/// Nested, folded shells in a background, crossed by a thin ring and a thin winding tube. The same
/// options give the same bits on every machine.
Phantom make_phantom(const PhantomOptions& options);

}  // namespace voxseg
