// EM's sums for many classes in many channels, as one matrix product in integers.
//
// A sample x becomes its level u = (x - centre) / span + 1/2, which lies between 0 and 1 and is
// rounded to 23 bits. With a class's share r, its sums are the raw moments sum r / 4, sum r u / 2
// and sum r u u', in the order of a TermTable's. So each is of r times a product of two levels,
// which is rounded to 32 bits. That is the same for every class, so tensor cores can take the sums.
// The host centres them afterwards (core/ops/passes/raw_moments.hpp).
//
// The classes' costs are taken on the centred samples too, as |W (x - centre) + shift|^2 +
// normaliser, which spares a subtraction for each class and channel. It rounds a deviation about as
// finely as the levels do.
#pragma once

#include "core/ops/passes/arithmetic.hpp"

namespace voxseg {

struct RawSums {
  static constexpr unsigned kMostChannels = 16;
  /// A further channel, whose level is always 1/2.
  static constexpr unsigned kConstant = kMostChannels;
  /// Levels and their products are in units of 2^-32.
  static constexpr std::uint32_t kHalf = 1U << 31;
  static constexpr unsigned kLevelBits = 23;

  /// A sum is held in two counters, the first of which takes so many of each part's last bits.
  /// Headroom: a term has 53 bits, so a part may have 512, and kMaxVoxels fill 61 of the second.
  static constexpr unsigned kLowBits = 28;

  /// The channels whose levels a sum multiplies.
  struct Factors {
    std::uint8_t first;
    std::uint8_t second;
  };

  [[nodiscard]] VOXSEG_HOST_DEVICE float centred(unsigned channel, float sample) const {
    return sample - centres[channel];
  }

  /// For a sample within its window. It is the mantissa of the shifted sample.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t level(unsigned channel,
                                                       float centred_sample) const {
    return bits_of(fmaf(centred_sample, steps_per_unit[channel], kRoundingShift))
           << (32 - kLevelBits);
  }

  VOXSEG_HOST_DEVICE static std::uint32_t product(std::uint32_t first, std::uint32_t second) {
    return static_cast<std::uint32_t>((std::uint64_t{first} * second + kHalf) >> 32);
  }

  /// Those of all classes, from kFirstSumCounter on.
  [[nodiscard]] VOXSEG_HOST_DEVICE unsigned counters() const { return 2 * sums * classes; }
  /// The high one lies `classes` further on.
  [[nodiscard]] VOXSEG_HOST_DEVICE unsigned low_counter(unsigned k, unsigned sum) const {
    return 2 * sum * classes + k;
  }

  /// `part` adds up some voxels' `weight_term` times their product. Calls `add(counter, amount)`.
  template <class Add>
  VOXSEG_HOST_DEVICE void add_part(unsigned k, unsigned sum, std::uint64_t part,
                                   const Add& add) const {
    add(low_counter(k, sum), static_cast<std::int64_t>(part & ((1U << kLowBits) - 1)));
    add(low_counter(k, sum) + classes, static_cast<std::int64_t>(part >> kLowBits));
  }

  std::uint32_t classes;
  /// Of each class.
  std::uint32_t sums;
  // NOLINTBEGIN(modernize-avoid-c-arrays): std::array is host-only.
  float centres[kMostChannels];
  /// 2^kLevelBits over the span, which is a power of 2.
  float steps_per_unit[kMostChannels];
  Factors factors[triangle(kMostChannels + 1)];
  // NOLINTEND(modernize-avoid-c-arrays)
};

/// `shifted` has each class's shift in the place of its mean, and `x` is centred. The fast paths do
/// the same operations in this order.
template <unsigned kRoom>
VOXSEG_HOST_DEVICE float shifted_cost(const TermTable& shifted, std::uint32_t k,
                                      const Point<kRoom>& x) {
  const float* factor = shifted.whitening(k);
  float sum = shifted.normaliser(k);
  x.for_first(shifted.channels, [&](unsigned i) {
    float z = shifted.mean(k)[i];
    x.for_first(i + 1, [&](unsigned j) {
      if (shifted.is_full || j == i) z = fmaf(x.at[j], *factor++, z);
    });
    sum = fmaf(z, z, sum);
  });
  return sum;
}

}  // namespace voxseg
