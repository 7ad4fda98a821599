#pragma once

#include <span>
#include <vector>

#include "core/math/kd_tree.hpp"

namespace voxseg {

/// Bins with about equal counts of some samples, whatever their scale and their outliers: the
/// leaves of a k-d tree (Bentley 1975) that splits the widest channel at its median.
class Binning {
 public:
  /// More samples than these add little: each of the finest bins then has 64.
  static constexpr std::size_t kMostSamples = 1 << 13;

  /// `samples` has `count` for each channel in turn. `tolerances` is empty, or has one for each
  /// channel: samples so near a median count as equal to it, and its split leaves them together.
  Binning(std::vector<float> samples, std::size_t count, unsigned depth,
          std::span<const float> tolerances = {});
  /// It goes by up to kMostSamples of those that are `chosen`.
  Binning(std::span<const float> samples, std::size_t count,
          const std::vector<std::uint32_t>& chosen, unsigned depth,
          std::span<const float> tolerances = {});

  [[nodiscard]] std::size_t bins() const { return splits_.size(); }
  [[nodiscard]] std::span<const KdTree::Split> splits() const { return splits_; }

  /// The bin of sample `i`, among such samples.
  [[nodiscard]] std::uint8_t bin(std::span<const float> samples, std::size_t count,
                                 std::size_t i) const {
    return static_cast<std::uint8_t>(KdTree{splits_.data(), depth_}.bin(&samples[i], count));
  }

 private:
  /// Splits a node and all below it. `widths` has each channel's width at the root.
  void divide(std::size_t node, std::vector<float> samples, std::span<const double> widths);
  /// The same for one channel, whose order every node shares.
  void divide_sorted(std::size_t node, std::span<const float> samples);
  /// The threshold of a split, from a channel's samples and their median.
  [[nodiscard]] float threshold_for(std::size_t channel, std::span<const float> keys,
                                    float median) const;

  unsigned depth_;
  std::vector<float> tolerances_;
  std::vector<KdTree::Split> splits_;
};

}  // namespace voxseg
