#pragma once

#include <span>
#include <vector>

#include "core/math/atlas_cells.hpp"

namespace voxseg {

/// Bins with about equal counts of some samples, whatever their scale and their outliers.
class Binning {
 public:
  /// `samples` has `count` for each channel in turn, and `chosen` says which of them to go by.
  Binning(std::span<const float> samples, std::size_t count, std::span<const std::uint32_t> chosen,
          unsigned depth);

  [[nodiscard]] std::size_t bins() const { return splits_.size(); }
  [[nodiscard]] std::span<const Quantiser::Split> splits() const { return splits_; }

  /// Of sample `i`, among such samples.
  [[nodiscard]] std::uint8_t bin(std::span<const float> samples, std::size_t count,
                                 std::size_t i) const {
    struct Channels {
      const float* first;
      std::size_t stride;
      float operator[](std::size_t channel) const { return first[channel * stride]; }
    };
    return static_cast<std::uint8_t>(
        Quantiser{splits_.data(), depth_}.bin(Channels{&samples[i], count}));
  }

 private:
  unsigned depth_;
  std::vector<Quantiser::Split> splits_;
};

}  // namespace voxseg
