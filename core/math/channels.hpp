// Classes over several channels. With one channel, all of it gives the bits of gaussian.hpp.
#pragma once

#include "core/math/gaussian.hpp"

namespace voxseg {

constexpr unsigned kMaxChannels = 64;

/// Where row `row` starts in a lower triangle that is packed by rows; so also the size of one.
template <class Index>
VOXSEG_HOST_DEVICE constexpr Index triangle(Index row) {
  return row * (row + 1) / 2;
}

/// Classes as the passes see them: cost(x) = |W (x - mean)|^2 + normaliser, in bits, where W is
/// diagonal or lower triangular. A class is its mean, W and its normaliser, in a row. After the
/// last class comes the metric: the factor on each channel in a k-means distance.
///
/// A class's sums have the same length: r, then r z, then r z z' in the shape of W.
struct TermTable {
  const float* values;
  std::uint32_t classes;
  std::uint32_t channels;
  bool is_full;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t stride() const {
    return channels + (is_full ? triangle(channels) : channels) + 1;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE const float* mean(std::uint32_t k) const {
    return values + std::size_t{k} * stride();
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE const float* whitening(std::uint32_t k) const {
    return mean(k) + channels;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE float normaliser(std::uint32_t k) const {
    return mean(k)[stride() - 1];
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE const float* metric() const { return mean(classes); }

  /// For one channel.
  [[nodiscard]] VOXSEG_HOST_DEVICE ClassTerm single(std::uint32_t k) const {
    return {mean(k)[0], mean(k)[1], mean(k)[2]};
  }
};

/// One voxel's samples. Up to 16, the loops over them are unrolled so that they stay in registers.
template <unsigned kRoom>
struct Point {
  float at[kRoom];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.

  template <class Visit>
  VOXSEG_HOST_DEVICE static void for_first(unsigned count, const Visit& visit) {
    if constexpr (kRoom <= 16) {
      VOXSEG_UNROLL
      for (unsigned i = 0; i < kRoom; ++i) {
        if (i < count) visit(i);
      }
    } else {
      for (unsigned i = 0; i < count; ++i) visit(i);
    }
  }
};

/// Component i of z = W (x - mean).
template <unsigned kRoom>
VOXSEG_HOST_DEVICE float deviation(const TermTable& table, std::uint32_t k, const Point<kRoom>& x,
                                   unsigned i) {
  const float* mean = table.mean(k);
  if (!table.is_full) return (x.at[i] - mean[i]) * table.whitening(k)[i];
  const float* row = table.whitening(k) + triangle(i);
  float z = 0;
  x.for_first(i + 1, [&](unsigned j) { z = fmaf(x.at[j] - mean[j], row[j], z); });
  return z;
}

template <unsigned kRoom>
VOXSEG_HOST_DEVICE float cost(const TermTable& table, std::uint32_t k, const Point<kRoom>& x) {
  float sum = table.normaliser(k);
  x.for_first(table.channels, [&](unsigned i) {
    const float z = deviation(table, k, x, i);
    sum = fmaf(z, z, sum);
  });
  return sum;
}

/// The squared distance of k-means, for two channels or more.
template <unsigned kRoom>
VOXSEG_HOST_DEVICE float distance(const TermTable& table, std::uint32_t k, const Point<kRoom>& x) {
  float sum = 0;
  x.for_first(table.channels, [&](unsigned i) {
    const float z = (x.at[i] - table.mean(k)[i]) * table.metric()[i];
    sum = fmaf(z, z, sum);
  });
  return sum;
}

/// Calls `add(term)` with what a voxel adds to each of class k's sums, in their order.
template <unsigned kRoom, class Add>
VOXSEG_HOST_DEVICE void for_moments(const TermTable& table, std::uint32_t k, const Point<kRoom>& x,
                                    float share, const Add& add) {
  add(weight_term(share));
  Point<kRoom> z;
  x.for_first(table.channels, [&](unsigned i) {
    z.at[i] = bounded(deviation(table, k, x, i), kMaxDeviation);
    add(first_term(share, z.at[i]));
  });
  x.for_first(table.channels, [&](unsigned i) {
    if (!table.is_full) return add(second_term(share, z.at[i], z.at[i]));
    x.for_first(i + 1, [&](unsigned j) { add(second_term(share, z.at[i], z.at[j])); });
  });
}

}  // namespace voxseg
