#pragma once

#include <cstdint>
#include <variant>

#include "core/buffer.hpp"
#include "core/grid.hpp"
#include "core/math/label.hpp"

namespace voxseg {

/// Integer data that spans at most 65,536 values is held as 16-bit codes, all else as floats.
using Samples = std::variant<Buffer<std::uint16_t>, Buffer<float>>;

/// value = offset + scale * sample, in the input's units. The scale is positive.
struct Calibration {
  double offset = 0;
  double scale = 1;

  [[nodiscard]] double value(double sample) const { return offset + scale * sample; }
};

/// One channel of intensities on a grid.
struct Image {
  Grid grid;
  Samples samples;
  Calibration calibration;
  /// kOutside where the voxel holds no data or is masked out. Elsewhere 1, until it is segmented.
  Buffer<Label> labels;
};

}  // namespace voxseg
