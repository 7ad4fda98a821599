#pragma once

#include "core/math/neighbourhood.hpp"
#include "core/ops/sweep/padded_rows.hpp"

namespace voxseg::cpu {

/// Weighs one voxel's 24 neighbours in other rows, where they lie in the volume.
class LoneVotes {
 public:
  LoneVotes(const Label* labels, const Extent& extent, NeighbourWeights weights)
      : labels_(labels), extent_(extent), total_weight_(2 * weights.x) {
    for (std::size_t row = 0; row < kRows; ++row) {
      for (std::size_t x = 0; x < 3; ++x)
        total_weight_ += weights_[kRowBytes * row + x] = weight_towards(weights, offset_of(row, x));
      const Site first = offset_of(row, 0);
      steps_[row] = (first.z * extent.y + first.y) * extent.x - 1;
    }
  }

  /// Of all 26.
  [[nodiscard]] int total_weight() const { return total_weight_; }

  /// The weight of those that have the `current` label, less that of those with the `proposed`.
  [[nodiscard]] int weigh(Place place, std::size_t lane, Label current, Label proposed) const {
    const std::size_t x = place.columns.begin + lane;
    const std::size_t voxel = place.voxels(extent_).begin + lane;
    const auto is_within = [](std::size_t at, std::size_t after, std::size_t size) {
      return at > 0 && at + after < size;
    };
    std::array<std::uint32_t, kRows> rows{};
    if (is_within(x, kRowBytes - 2, extent_.x) && is_within(place.y, 1, extent_.y) &&
        is_within(place.z, 1, extent_.z)) {
      VOXSEG_UNROLL
      for (std::size_t row = 0; row < kRows; ++row)
        std::memcpy(&rows[row], labels_ + (voxel + steps_[row]), kRowBytes);
    } else {
      rows = at_edge(x, place.y, place.z);
    }
    const auto around = std::bit_cast<Around>(rows);
    std::int16_t sum = 0;
    for (std::size_t i = 0; i < around.size(); ++i) {
      const auto vote = static_cast<std::int8_t>((around[i] == current) - (around[i] == proposed));
      sum = static_cast<std::int16_t>(sum + vote * weights_[i]);
    }
    return sum;
  }

 private:
  static constexpr std::size_t kRows = 8;
  /// The fourth has no weight. It makes all of them a whole vector.
  static constexpr std::size_t kRowBytes = 4;
  using Around = std::array<std::uint8_t, kRows * kRowBytes>;

  static Site offset_of(std::size_t row, std::size_t x) {
    return cube_offset(static_cast<int>(3 * (row < kRows / 2 ? row : row + 1) + x));
  }

  [[nodiscard]] std::array<std::uint32_t, kRows> at_edge(std::size_t x, std::size_t y,
                                                         std::size_t z) const {
    Around around{};
    for (std::size_t row = 0; row < kRows; ++row) {
      const Site first = offset_of(row, 0);
      // An index of -1 has wrapped round, so is beyond.
      if (y + first.y >= extent_.y || z + first.z >= extent_.z) continue;
      const Label* labels = labels_ + ((z + first.z) * extent_.y + y + first.y) * extent_.x;
      for (std::size_t i = 0; i < 3; ++i)
        around[kRowBytes * row + i] = x + i - 1 < extent_.x ? labels[x + i - 1] : kOutside;
    }
    return std::bit_cast<std::array<std::uint32_t, kRows>>(around);
  }

  const Label* labels_;
  Extent extent_;
  int total_weight_;
  Around weights_{};
  /// To each row's first. Steps backwards wrap round.
  std::array<std::size_t, kRows> steps_{};
};

}  // namespace voxseg::cpu
