// The CPU's form of the bands' reverse distance transforms, with the same bits. It keeps lists of
// only those voxels that a ball reaches, so a band's time is that of its union, and not the grid's.
#pragma once

#include <span>

#include "core/ops/distance/distance.hpp"
#include "core/ops/thickness/arithmetic.hpp"

namespace voxseg {

/// The balls whose squared radius is over `low` and up to `high`.
struct BallBand {
  float low;
  float high;
  /// No diameter is as large. It is a power of two, so that tags hold whole diameters exactly.
  float widest;

  [[nodiscard]] float tags_per_unit() const { return Parabola::kTags / widest; }
  [[nodiscard]] float mm_per_tag(double unit_mm) const {
    return static_cast<float>(widest * unit_mm / Parabola::kTags);
  }
};

/// Sets each thickness to the greatest diameter among the bands' balls that cover it, and returns
/// how many bands there are up to the last that has a ball. The bands follow each other, and the
/// first has the balls that hold only their centres. Every axis must have several voxels.
std::size_t cover_from_lists(const Grid& grid, Buffer<InscribedBall> balls,
                             std::span<const BallBand> bands, float* thickness);

}  // namespace voxseg
