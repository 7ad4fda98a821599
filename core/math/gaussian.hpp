// What one voxel costs under a class, and what it adds to that class's sums.
#pragma once

#include <cstdint>

#include "core/math/portable.hpp"

namespace voxseg {

/// sqrt(log2(e) / 2): a deviation in standard deviations, times this, has its square in bits.
constexpr double kScalePerSd = 0.8493218002880191;
constexpr auto kBitsPerSd = static_cast<float>(kScalePerSd);

/// The samples that take part in fits. Those beyond it are outliers.
struct Window {
  float low;
  float high;

  [[nodiscard]] VOXSEG_HOST_DEVICE bool holds(float sample) const {
    return sample >= low && sample <= high;
  }
};

/// Always finite, even for NaN. A sample is in the window if this leaves it unchanged.
VOXSEG_HOST_DEVICE float clamp_to(Window window, float sample) {
  return at_most(at_least(sample, window.low), window.high);
}

/// A class as the passes see it: cost(x) = ((x - mean) * scale)^2 + normaliser, in bits.
struct ClassTerm {
  float mean;
  float scale;
  float normaliser;
};

VOXSEG_HOST_DEVICE float deviation(ClassTerm term, float sample) {
  return (sample - term.mean) * term.scale;
}

VOXSEG_HOST_DEVICE float cost(ClassTerm term, float sample) {
  const float z = deviation(term, sample);
  return fmaf(z, z, term.normaliser);
}

VOXSEG_HOST_DEVICE float distance(ClassTerm term, float sample) {
  return fabsf(sample - term.mean);
}

// Sums are taken in integers, so that their order cannot matter, and over deviations from the
// class's own mean in its own scale, so that a narrow class far from zero keeps its precision.
//
// Headroom: a deviation is clamped to 2^5 (37 standard deviations) and a cost to 2^10, so with the
// units below no term exceeds 2^21. Then 512 terms fit 32 bits, and kMaxVoxels = 2^36 fit 64.
constexpr float kMaxDeviation = 32;
constexpr float kMaxCost = 1024;
constexpr float kWeightUnit = 1 << 21;
constexpr float kFirstMomentUnit = 1 << 16;
constexpr float kSecondMomentUnit = 1 << 11;
constexpr float kCostUnit = 1 << 11;
constexpr int kMaxTermsIn32Bits = 512;

/// A class's share of a voxel runs from 0 to this, which saves a product in `second_term`.
constexpr float kWholeShare = kSecondMomentUnit;

/// Sums of r, r z and r z^2 over a few voxels, in two's complement.
struct PartialMoments {
  std::uint32_t weight = 0;
  std::uint32_t first = 0;
  std::uint32_t second = 0;
};

/// Every term of a smaller share rounds to 0, so a pass may skip it.
constexpr float kLeastShare = 1 / kWholeShare;

// A voxel's terms in the three kinds of sum. Deviations must be within kMaxDeviation.
VOXSEG_HOST_DEVICE std::uint32_t weight_term(float share) {
  return rounded_units(share, kWeightUnit / kWholeShare);
}
VOXSEG_HOST_DEVICE std::uint32_t first_term(float share, float z) {
  return rounded_units(share * z, kFirstMomentUnit / kWholeShare);
}
VOXSEG_HOST_DEVICE std::uint32_t second_term(float share, float z, float other_z) {
  return rounded_product(share * z, other_z);
}

VOXSEG_HOST_DEVICE void add_moments(PartialMoments& sums, float share, float deviation) {
  const float z = bounded(deviation, kMaxDeviation);
  sums.weight += weight_term(share);
  sums.first += first_term(share, z);
  sums.second += second_term(share, z, z);
}

/// A class counts as costing at most so much more than the cheapest.
constexpr float kMaxExcessCost = 64;

/// A class's density at a voxel, relative to that of the voxel's cheapest class.
VOXSEG_HOST_DEVICE float relative_density(float class_cost, float least_cost) {
  return portable_exp2(least_cost - class_cost, -kMaxExcessCost);
}

/// Turns relative densities into shares. `total` is their sum, added up from the first class on.
VOXSEG_HOST_DEVICE float share_per_density(float total) {
  return portable_reciprocal(total * (1 / kWholeShare));
}

/// Minus log2 of the mixture's density at a voxel, in units of 1 / kCostUnit.
VOXSEG_HOST_DEVICE std::uint32_t mixture_cost(float least_cost, float total) {
  return rounded_units(at_most(least_cost - rough_log2(total), kMaxCost), kCostUnit);
}

}  // namespace voxseg
