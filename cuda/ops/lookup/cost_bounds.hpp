// Lower bounds on the costs of a diagonal LookupTable, in a form that is one matrix product.
//
// With y = x - centre, a class costs T = normaliser + sum (s y + t)^2. Its bound is
//
//   L = sum (1 - e) s^2 y^2 + sum 2 s t y + (1 - e) (normaliser + sum t^2) = T - e M,
//
// where M = normaliser + sum (s^2 y^2 + t^2). As parts of M, rounding the factors to TF32 moves L
// by at most 2^-9, the class's index in its last 11 bits by 2^-11, and the additions here and in
// `lookup_cost` by 2^-13. So with e = 3 * 2^-10 no computed bound exceeds its computed cost.
#pragma once

#include <optional>
#include <vector>

#include "core/ops/arithmetic.hpp"
#include "cuda/ops/lookup/kernels.hpp"

namespace voxseg::cuda {

/// One class in one channel.
struct ChannelFactors {
  VOXSEG_HOST_DEVICE ChannelFactors(const LookupTable& table, std::size_t k,
                                    std::uint32_t channel) {
    const float* own = table.values + table.start_of_class(static_cast<std::uint32_t>(k));
    anchor = own[table.anchor_at(channel)];
    shift = own[table.shift_at(channel)];
    scale = own[table.whitening_at(channel, channel)];
  }

  double anchor;
  double shift;
  double scale;
};

/// An item is a class, or a place that fills the last stage. The stages start as zeros.
struct FillBounds : OverItems {
  static constexpr const char* kName = "bounding the classes' costs";
  static constexpr double kError = 3 * 0x1p-10;
  /// More than underflow can take from a cost.
  static constexpr double kUnderflow = 0x1p-40;
  /// The bound of the classes that fill the last stage.
  static constexpr float kNeverLeast = 0x1p120F;

  /// It works in doubles, of which most GPUs do few.
  [[nodiscard]] Cost cost() const { return {200 + 1500.0 * table.channels, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t k) const {
    const std::size_t size = stage_size(table.channels);
    float* stage = &stages[k / kStageClasses * size];
    float& constant = stage[size - kStageClasses + k % kStageClasses];
    constant = kNeverLeast;
    if (k >= std::uint64_t{table.groups} * LookupTable::kGroupClasses) return;

    double at_centre = table.values[table.start_of_class(static_cast<std::uint32_t>(k))];
    double shifts = 0;
    for (std::uint32_t channel = 0; channel < table.channels; ++channel) {
      const auto [anchor, shift, scale] = ChannelFactors(table, k, channel);
      const double t = shift + scale * (centres[channel] - anchor);
      if (!(fabs(scale) >= 1 / kMostBoundedFactor && fabs(scale) <= kMostBoundedFactor &&
            fabs(t) <= kMostBoundedFactor && fabs(shift) <= kMostBoundedFactor))
        *is_beyond = 1;
      at_centre += t * t;
      shifts += shift * shift;
      const std::size_t row = std::size_t{channel / 8} * kStageClasses + k % kStageClasses;
      float* quad = stage + 4 * (4 * row + channel % 4);
      quad[channel / 4 % 2] = rounded_to_tf32(static_cast<float>((1 - kError) * scale * scale));
      quad[channel / 4 % 2 + 2] = rounded_to_tf32(static_cast<float>(2 * scale * t));
    }
    // Taking off an anchor rounds too, and the shift does not shrink that error as it does z.
    const double anchoring = table.has_anchors ? 0x1p-22 * shifts : 0;
    constant = static_cast<float>((1 - kError) * at_centre - anchoring - kUnderflow);
  }

  LookupTable table;
  const float* centres;
  float* stages;
  /// Whoever finds a factor beyond the limits sets it to 1.
  std::uint32_t* is_beyond;
};

struct CostBounds {
  std::vector<float> centres;
  /// Stage by stage, as ShortlistArguments says, in the slab's scratch memory.
  const float* stages;
};

/// The size of the stages, in floats.
std::size_t bounds_size(const LookupTable& table);

/// Nothing if a factor is so large or so small that a product might leave a float's range. The
/// table is on the host, and `values` are its copy on the GPU.
std::optional<CostBounds> bounds_of(const LookupTable& table, const float* values,
                                    const Slab& slab);

}  // namespace voxseg::cuda
