#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// A voxel that is more than `margin` beyond all its six neighbours but one takes the nearest of
/// the others' values. So edges, sheets and lines stay.
template <class T>
struct Despike {
  static constexpr const char* kName = "removing spikes";

  const T* samples;
  float margin;
  T* despiked;

  [[nodiscard]] static Cost cost() { return {500, 100}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    if (patch.labels[index] == kOutside) {
      despiked[index] = 0;
      return;
    }
    float highest = -INFINITY;
    float high = -INFINITY;
    float lowest = INFINITY;
    float low = INFINITY;
    int count = 0;
    VOXSEG_UNROLL
    for (int i = 0; i < kFaces; ++i) {
      if (patch.label(site + face_offset(i)) == kOutside) continue;
      const float other = samples[patch.index(site + face_offset(i))];
      high = other > highest ? highest : (other > high ? other : high);
      highest = other > highest ? other : highest;
      low = other < lowest ? lowest : (other < low ? other : low);
      lowest = other < lowest ? other : lowest;
      ++count;
    }
    const float own = samples[index];
    const float held = own - high > margin ? high : (low - own > margin ? low : own);
    despiked[index] = static_cast<T>(count < 3 ? own : held);
  }
};

}  // namespace voxseg
