// A probabilistic atlas as the operations see it: a lattice of cells, each of which lists the
// probabilities of the few intensity classes that occur there, as compressed sparse rows.
#pragma once

#include "core/math/lattice3.hpp"

namespace voxseg {

/// The weights of a cell's entries add up to this.
constexpr std::uint8_t kCellWeight = 255;

/// The most entries that a cell may have.
constexpr unsigned kMostCellEntries = 48;

/// A cell may have several entries of one class, if they stand for different labels.
struct alignas(2) CellEntry {
  std::uint8_t intensity_class;
  std::uint8_t weight;
};

/// The likelihood of one sample at a position in the atlas.
struct Evidence {
  /// The sample's probability there, over the probability of such a sample anywhere.
  float ratio;
  /// The gradient of that ratio's natural logarithm by the position.
  Float3 gradient;
};

struct ProbabilityCells {
  /// For each cell, and once more: the index of its first entry.
  const std::uint32_t* starts;
  const CellEntry* entries;
  Lattice3 lattice;
  std::uint32_t classes;

  /// The steps (core/device/cost.hpp) of a visit to eight cells, with their cache misses.
  static constexpr double kSteps = 5000;

  /// The proportion of samples that may have any value anywhere. This uniform outlier class bounds
  /// the gradient that one sample can have.
  static constexpr float kOutliers = 0.02F;

  /// Calls `visit(index of the entry, its class, its weight)`.
  template <class Visit>
  VOXSEG_HOST_DEVICE void for_entries(std::uint32_t cell, const Visit& visit) const {
    for (std::uint32_t i = starts[cell]; i < starts[cell + 1]; ++i) {
      const CellEntry entry = entries[i];
      visit(i, entry.intensity_class, static_cast<float>(entry.weight));
    }
  }

  /// The sum over a cell's entries of their weight times their class's value.
  [[nodiscard]] VOXSEG_HOST_DEVICE float weighted_sum(std::uint32_t cell,
                                                      const float* values) const {
    float sum = 0;
    for_entries(cell, [&](std::uint32_t /*entry*/, unsigned k, float weight) {
      sum += weight * values[k];
    });
    return sum;
  }

  /// `likelihoods` has the sample's likelihood ratio in each class.
  [[nodiscard]] VOXSEG_HOST_DEVICE Evidence evidence(const Corners& corners,
                                                     const float* likelihoods) const {
    Point<8> sums;
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 8; ++i) sums.at[i] = weighted_sum(corners.node(i), likelihoods);
    return evidence(corners, sums);
  }

  /// The same from each corner's weighted sum.
  [[nodiscard]] VOXSEG_HOST_DEVICE static Evidence evidence(const Corners& corners,
                                                            const Point<8>& sums) {
    const Interpolated sum = corners.interpolate(sums);
    const float total = sum.value + kOutliers * kCellWeight;
    return {total / kCellWeight, 1 / total * sum.gradient};
  }
};

}  // namespace voxseg
