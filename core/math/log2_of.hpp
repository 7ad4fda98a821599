#pragma once

#include "core/math/portable.hpp"

namespace voxseg {

/// `portable_log2` for any double above 0. The C library's logarithm differs from one system to the
/// next.
VOXSEG_HOST_DEVICE double log2_of(double value) {
  int exponent = 0;
  const double mantissa = frexp(value, &exponent);
  return exponent + static_cast<double>(portable_log2(static_cast<float>(mantissa)));
}

}  // namespace voxseg
