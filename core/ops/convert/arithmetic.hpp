// Each takes one volume, and writes 0 outside.
#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// Larger floats are always outliers, so that no difference of two samples can overflow.
constexpr float kLargestSample = 1e30F;

struct ToFloats {
  static constexpr const char* kName = "the conversion to floats";

  SampleView samples;
  float* floats;

  [[nodiscard]] static Cost cost() { return {120, 120}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const float sample = clamp_to({-kLargestSample, kLargestSample}, samples[index]);
    floats[index] = float_of(bits_of(sample) & (patch.labels[index] != kOutside ? ~0U : 0));
  }
};

/// In place, to offset + scale * sample.
struct ToValues {
  static constexpr const char* kName = "the conversion to the input's units";

  float* floats;
  double offset;
  double scale;

  [[nodiscard]] static Cost cost() { return {200, 200}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    constexpr double kLargest = 3e38;
    const std::uint64_t index = patch.index(site);
    const double value = offset + scale * floats[index];
    const double held = value < -kLargest ? -kLargest : (value > kLargest ? kLargest : value);
    floats[index] = patch.labels[index] == kOutside ? 0 : static_cast<float>(held);
  }
};

template <class To>
struct Relabel {
  static constexpr const char* kName = "relabelling";

  IndexView from;
  const std::uint16_t* table;
  To* to;

  [[nodiscard]] static Cost cost() { return {150, 100}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    to[index] = patch.labels[index] != kOutside ? static_cast<To>(table[from[index]]) : 0;
  }
};

}  // namespace voxseg
