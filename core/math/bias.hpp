// A bias field: 2 to the power of a polynomial in the position.
#pragma once

#include "core/math/patch.hpp"

namespace voxseg {

constexpr int kBiasDegree = 4;
constexpr unsigned kBiasTerms = (kBiasDegree + 1) * (kBiasDegree + 2) * (kBiasDegree + 3) / 6;
/// A field stays between 1/4 and 4.
constexpr float kMostBiasBits = 2;

/// From an index to the polynomial's coordinate. Beyond `limit` the field goes on unchanged.
struct BiasAxis {
  float centre;
  float step;
  float limit;

  [[nodiscard]] VOXSEG_HOST_DEVICE float at(std::int32_t index) const {
    return at_most(at_least((static_cast<float>(index) - centre) * step, -limit), limit);
  }
};

struct BiasFrame {
  BiasAxis x;
  BiasAxis y;
  BiasAxis z;
};

/// The coefficients are in falling order of the power of x, then of y, then of z.
VOXSEG_HOST_DEVICE float bias_at(const BiasFrame& frame, const float* coefficients, Site site) {
  const float x = frame.x.at(site.x);
  const float y = frame.y.at(site.y);
  const float z = frame.z.at(site.z);
  float in_x = 0;
  VOXSEG_UNROLL
  for (int i = 0; i <= kBiasDegree; ++i) {
    float in_y = 0;
    VOXSEG_UNROLL
    for (int j = 0; j <= i; ++j) {
      float in_z = *coefficients++;
      VOXSEG_UNROLL
      for (int k = 0; k < j; ++k) in_z = fmaf(in_z, z, *coefficients++);
      in_y = fmaf(in_y, y, in_z);
    }
    in_x = fmaf(in_x, x, in_y);
  }
  return portable_exp2(at_most(at_least(in_x, -kMostBiasBits), kMostBiasBits));
}

/// `zero` is the sample that stands for the value 0.
VOXSEG_HOST_DEVICE float without_bias(float sample, float zero, float bias) {
  return fmaf(sample - zero, portable_reciprocal(bias), zero);
}

/// Divides the field out of the voxels that are inside or, given no samples, writes it at all.
/// Its table has, for each channel, the coefficients and then the sample that stands for 0.
struct ApplyBias {
  using Result = float;
  static constexpr int kReach = 0;
  static constexpr std::size_t kStride = kBiasTerms + 1;

  BiasFrame frame;
  std::uint32_t channels;

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const bool corrects = patch.samples != nullptr;
    for (std::uint32_t i = 0; i < channels; ++i) {
      float result = 0;
      if (!corrects || patch.labels[patch.index(site)] != kOutside) {
        const float* own = patch.table + i * kStride;
        result = bias_at(frame, own, site + patch.corner);
        if (corrects) result = without_bias(patch.sample(site, i), own[kBiasTerms], result);
      }
      patch.result<float>(site, i) = result;
    }
  }
};

}  // namespace voxseg
