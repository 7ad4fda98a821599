// The sums from which a class's mean and standard deviation come. They are taken in fixed point,
// so that their order cannot matter, and over the differences from a centre near the mean, so that
// the squares do not cancel.
#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// A difference times `scale`, which is a power of 2, should lie between -1 and 1.
struct Gauge {
  double centre;
  double scale;
};

/// Terms have so many bits after the point. For 16-bit codes and a whole centre that is exact.
constexpr int kSummaryBits = 50;
/// A total is held in two counters, the second of which takes so many of each sum's last bits.
constexpr int kLimbBits = 25;

/// A class's counters. The last is the greatest of `PartialSummary::reach`, and the others are
/// sums.
enum SummaryCounter : unsigned {
  kCount,
  kFirstHigh,
  kFirstLow,
  kSecondHigh,
  kSecondLow,
  kGreatestReach,
  kSummaryCounters
};

/// Of at most kMostVoxels of one class, in two's complement.
struct PartialSummary {
  static constexpr unsigned kMostVoxels = 1 << 12;

  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::uint32_t count = 0;
  /// The first 32 bits of the greatest scaled difference in magnitude. They rise with it.
  std::uint32_t reach = 0;

  VOXSEG_HOST_DEVICE static std::uint64_t rounded(double value) {
    // 1.5 * 2^(52 - kSummaryBits): see kRoundingShift.
    constexpr double kShift = 6;
    return bits_of(value + kShift) - bits_of(kShift);
  }

  VOXSEG_HOST_DEVICE static PartialSummary of(float sample, Gauge gauge) {
    const double scaled = (sample - gauge.centre) * gauge.scale;
    return {rounded(scaled), rounded(scaled * scaled), 1,
            static_cast<std::uint32_t>(bits_of(fabs(scaled)) >> 32)};
  }

  VOXSEG_HOST_DEVICE PartialSummary operator+(const PartialSummary& other) const {
    return {first + other.first, second + other.second, count + other.count,
            reach > other.reach ? reach : other.reach};
  }

  /// What it brings to one of the class's counters.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::int64_t part(unsigned counter) const {
    if (counter == kCount || counter == kGreatestReach) return counter == kCount ? count : reach;
    const auto sum = static_cast<std::int64_t>(counter < kSecondHigh ? first : second);
    return counter == kFirstHigh || counter == kSecondHigh ? sum >> kLimbBits
                                                           : sum & ((1 << kLimbBits) - 1);
  }
};

/// For one channel. Index k + 1 has gauge k, and counters from k * kSummaryCounters on.
struct Summarise {
  SampleView samples;
  IndexView indices;
  const Gauge* gauges;
  std::uint32_t classes;
};

void on_cpu(const Summarise& op, const Slab& slab);
void on_gpu(const Summarise& op, const Slab& slab);

}  // namespace voxseg
