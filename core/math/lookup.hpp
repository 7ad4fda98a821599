// A large table of classes, to look voxels up in.
#pragma once

#include <cstddef>

#include "core/math/channels.hpp"

namespace voxseg {

constexpr std::size_t kMaxLookupClasses = 65535;

/// cost(x) = |W (x - anchor) + shift|^2 + normaliser, in bits, and never negative. The anchor is
/// the float nearest to the mean and the shift makes up the rest, so that large means cost no
/// accuracy. Where no mean is large, the anchors are 0 and need not be subtracted.
///
/// Classes come in groups, whose values are interleaved: each number below stands for one per
/// class. A group is its normaliser, and then for each channel its anchor, its shift and its row of
/// W.
struct LookupTable {
  static constexpr unsigned kGroupClasses = 8;

  const float* values;
  std::uint32_t groups;
  std::uint32_t channels;
  bool is_full;
  bool has_anchors;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::size_t start_of(std::uint32_t channel) const {
    return std::size_t{kGroupClasses} * (1 + 2 * channel + (is_full ? triangle(channel) : channel));
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::size_t group_size() const { return start_of(channels); }

  /// Class k's normaliser. Its other values lie multiples of kGroupClasses further on.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::size_t start_of_class(std::uint32_t k) const {
    return k / kGroupClasses * group_size() + k % kGroupClasses;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::size_t anchor_at(std::uint32_t i) const {
    return start_of(i);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::size_t shift_at(std::uint32_t i) const {
    return start_of(i) + kGroupClasses;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t first_column(std::uint32_t i) const {
    return is_full ? 0 : i;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::size_t whitening_at(std::uint32_t i,
                                                            std::uint32_t j) const {
    return start_of(i) + std::size_t{kGroupClasses} * (2 + j - first_column(i));
  }
};

/// The definition. `sample(j)` gives channel j; the fast paths do the same operations in its order.
template <class Sample>
VOXSEG_HOST_DEVICE float lookup_cost(const LookupTable& table, std::uint32_t k,
                                     const Sample& sample) {
  const float* own = table.values + table.start_of_class(k);
  float sum = own[0];
  for (std::uint32_t i = 0; i < table.channels; ++i) {
    float z = own[table.shift_at(i)];
    for (std::uint32_t j = table.first_column(i); j <= i; ++j) {
      z = fmaf(sample(j) - own[table.anchor_at(j)], own[table.whitening_at(i, j)], z);
    }
    sum = fmaf(z, z, sum);
  }
  return sum;
}

}  // namespace voxseg
