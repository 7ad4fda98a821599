// A connected component is judged by several measures together, as in naive Bayes: each gives log
// odds, and their sum decides. No measure counts for more than a bound, so none decides alone.
#pragma once

#include <algorithm>

#include "core/math/log2_of.hpp"

namespace voxseg {

/// The log odds that one measure gives. They are 0 at `neutral`, and rise by 1 with each `unit`.
struct LogOdds {
  static constexpr double kBound = 2;

  double neutral;
  double unit;

  double operator()(double measure) const {
    return std::clamp((measure - neutral) / unit, -kBound, kBound);
  }
};

}  // namespace voxseg
