#pragma once

#include <span>
#include <vector>

#include "core/math/kd_tree.hpp"

namespace voxseg {

/// Bins with about equal counts of some samples, whatever their scale and their outliers: the
/// leaves of a k-d tree (Bentley 1975) that splits the widest channel at its median.
class Binning {
 public:
  /// `samples` has `count` for each channel in turn, and `chosen` says which of them to go by.
  Binning(std::span<const float> samples, std::size_t count,
          const std::vector<std::uint32_t>& chosen, unsigned depth);

  [[nodiscard]] std::size_t bins() const { return splits_.size(); }
  [[nodiscard]] std::span<const KdTree::Split> splits() const { return splits_; }

  /// The bin of sample `i`, among such samples.
  [[nodiscard]] std::uint8_t bin(std::span<const float> samples, std::size_t count,
                                 std::size_t i) const {
    return static_cast<std::uint8_t>(KdTree{splits_.data(), depth_}.bin(&samples[i], count));
  }

 private:
  unsigned depth_;
  std::vector<KdTree::Split> splits_;
};

}  // namespace voxseg
