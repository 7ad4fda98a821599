#pragma once

#include <cstdint>

#include "core/buffer.hpp"
#include "core/grid.hpp"
#include "core/math/label.hpp"

namespace voxseg {

struct PhantomOptions {
  Extent extent{512, 512, 76};
  int classes = 3;
  /// The standard deviation of the Gaussian noise. Class means are kPhantomContrast apart.
  double noise = 25;
  std::uint64_t seed = 1;
};

/// Label k has the mean k times this.
constexpr double kPhantomContrast = 100;

struct Phantom {
  Grid grid;
  Buffer<float> intensities;
  Buffer<Label> truth;
};

/// Nested, folded shells in a background, crossed by a thin ring and a thin winding tube. The same
/// options give the same bits on every machine.
Phantom make_phantom(const PhantomOptions& options);

}  // namespace voxseg
