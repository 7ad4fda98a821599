// A bias field: 2 to the power of a polynomial in the position.
#pragma once

#include "core/math/lattice3.hpp"
#include "core/ops/arithmetic.hpp"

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

  [[nodiscard]] VOXSEG_HOST_DEVICE Float3 at(Site site) const {
    return {x.at(site.x), y.at(site.y), z.at(site.z)};
  }
};

/// The coefficients are in falling order of the power of x, then of y, then of z.
VOXSEG_HOST_DEVICE float bias_at(const float* coefficients, Float3 position) {
  const auto [x, y, z] = position;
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

VOXSEG_HOST_DEVICE float bias_at(const BiasFrame& frame, const float* coefficients, Site site) {
  return bias_at(coefficients, frame.at(site));
}

VOXSEG_HOST_DEVICE float without_bias(float sample, float zero, float bias) {
  return fmaf(sample - zero, portable_reciprocal(bias), zero);
}

/// One channel's field.
struct BiasPolynomial {
  BiasFrame frame;
  float coefficients[kBiasTerms];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.
  /// The sample that stands for the value 0.
  float zero;
};

/// Divides it out of the voxels that are inside, in place. The others become 0.
struct DivideBias {
  static constexpr const char* kName = "dividing out the bias field";

  BiasPolynomial field;
  float* samples;

  [[nodiscard]] static Cost cost() { return {250, 250}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const float bias = bias_at(field.frame, field.coefficients, site + patch.corner);
    const float corrected = without_bias(samples[index], field.zero, bias);
    samples[index] = float_of(bits_of(corrected) & (patch.labels[index] != kOutside ? ~0U : 0));
  }
};

/// Writes it at every voxel.
struct DrawBias {
  static constexpr const char* kName = "drawing the bias field";

  BiasPolynomial field;
  float* factors;

  [[nodiscard]] static Cost cost() { return {200, 200}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    factors[patch.index(site)] = bias_at(field.frame, field.coefficients, site + patch.corner);
  }
};

/// Multiplies values by a power of a factor that is finer than a polynomial: 2 to the power of
/// what is interpolated between the nodes of a lattice.
struct ScaleByDetail {
  static constexpr const char* kName = "the bias field's detail";

  Lattice3 lattice;
  const float* bits;
  /// From a voxel's indices to the lattice's space.
  FloatAffine from_indices;
  float exponent;
  /// The value that stands for 0.
  float zero;
  bool skips_outside;
  float* values;

  [[nodiscard]] static Cost cost() { return {600, 600}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    if (skips_outside && patch.labels[index] == kOutside) return;
    const Corners corners = lattice.around(from_indices(Float3::at(site + patch.corner)));
    values[index] =
        fmaf(values[index] - zero, portable_exp2(exponent * corners.interpolate(bits).value), zero);
  }
};

}  // namespace voxseg
