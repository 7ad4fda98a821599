#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <variant>
#include <vector>

#include "core/base/buffer.hpp"
#include "core/base/grid.hpp"
#include "core/math/label.hpp"

namespace voxseg {

/// One channel of integers that span at most 65,536 values is held as 16-bit codes, all else as
/// floats. Channels follow one another whole.
using Samples = std::variant<Buffer<std::uint16_t>, Buffer<float>>;

/// value = offset + scale * sample, in the input's units. The scale is positive.
struct Calibration {
  double offset = 0;
  double scale = 1;
  /// The samples are whole numbers, though they may be held as floats.
  bool is_whole = false;

  [[nodiscard]] double value(double sample) const { return offset + scale * sample; }
  [[nodiscard]] double sample(double value) const { return (value - offset) / scale; }
  /// The sample that stands for the value 0.
  [[nodiscard]] float zero() const {
    return static_cast<float>(std::clamp(sample(0), -1e30, 1e30));
  }
  /// The same, to compare samples with. A scaled integer that stands for 0 may be off by its
  /// rounding.
  [[nodiscard]] float exact_zero() const { return is_whole ? std::rint(zero()) : zero(); }
};

/// Intensities on a grid.
struct Image {
  Grid grid;
  Samples samples;
  /// One for each channel.
  std::vector<Calibration> calibrations;
  /// kOutside where the voxel holds no data or is masked out. Elsewhere 1, until it is segmented.
  Buffer<Label> labels;

  [[nodiscard]] std::size_t channels() const { return calibrations.size(); }

  /// Calls `visit` with a span of one channel's samples.
  template <class Visit>
  decltype(auto) with_channel(std::size_t channel, const Visit& visit) const {
    return std::visit(
        [&](const auto& all) {
          return visit(all.span().subspan(channel * labels.size(), labels.size()));
        },
        samples);
  }
};

}  // namespace voxseg
