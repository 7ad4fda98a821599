#include "cuda/ops/lookup/cost_bounds.hpp"

#include <atomic>
#include <cmath>

#include "core/base/parallel.hpp"

namespace voxseg::cuda {
namespace {

constexpr double kError = 3 * 0x1p-10;
/// More than underflow can take from a cost.
constexpr double kUnderflow = 0x1p-40;
/// The bound of the classes that fill the last stage.
constexpr float kNeverLeast = 0x1p120F;

std::size_t classes_of(const LookupTable& table) {
  return std::size_t{table.groups} * LookupTable::kGroupClasses;
}

/// One class in one channel.
struct Factors {
  Factors(const LookupTable& table, std::size_t k, std::uint32_t channel) {
    const float* own = table.values + table.start_of_class(static_cast<std::uint32_t>(k));
    anchor = own[table.anchor_at(channel)];
    shift = own[table.shift_at(channel)];
    scale = own[table.whitening_at(channel, channel)];
  }

  double anchor;
  double shift;
  double scale;
};

/// The mean of some classes' means, weighted to make M least.
std::vector<float> centres_of(const LookupTable& table) {
  std::vector<float> centres;
  for (std::uint32_t channel = 0; channel < table.channels; ++channel) {
    double sum = 0;
    double weight = 0;
    for (std::size_t k = 0; k < classes_of(table); k += 61) {
      const Factors own(table, k, channel);
      sum += own.scale * (own.scale * own.anchor - own.shift);
      weight += own.scale * own.scale;
    }
    centres.push_back(static_cast<float>(weight > 0 ? sum / weight : 0));
  }
  return centres;
}

/// Returns whether the class is within the limits.
bool fill_class(const LookupTable& table, std::size_t k, CostBounds& bounds) {
  const std::size_t size = stage_size(table.channels);
  float* stage = &bounds.stages[k / kStageClasses * size];
  float& constant = stage[size - kStageClasses + k % kStageClasses];
  constant = kNeverLeast;
  if (k >= classes_of(table)) return true;

  double at_centre = table.values[table.start_of_class(static_cast<std::uint32_t>(k))];
  double shifts = 0;
  for (std::uint32_t channel = 0; channel < table.channels; ++channel) {
    const auto [anchor, shift, scale] = Factors(table, k, channel);
    const double t = shift + scale * (bounds.centres[channel] - anchor);
    if (!(std::abs(scale) >= 1 / kMostBoundedFactor && std::abs(scale) <= kMostBoundedFactor &&
          std::abs(t) <= kMostBoundedFactor && std::abs(shift) <= kMostBoundedFactor))
      return false;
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
  return true;
}

}  // namespace

std::size_t bounds_size(const LookupTable& table) {
  return divide_up(classes_of(table), kStageClasses) * stage_size(table.channels);
}

std::optional<CostBounds> bounds_of(const LookupTable& table) {
  CostBounds bounds{centres_of(table), std::vector<float>(bounds_size(table))};
  std::atomic<bool> holds = true;
  for_pieces(divide_up(classes_of(table), kStageClasses) * kStageClasses, 256, [&](Range piece) {
    for (std::size_t k = piece.begin; k < piece.end; ++k) {
      if (!fill_class(table, k, bounds)) holds = false;
    }
  });
  if (!holds) return std::nullopt;
  return bounds;
}

}  // namespace voxseg::cuda
