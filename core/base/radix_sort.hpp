#pragma once

#include <vector>

namespace voxseg {

/// Sorts them, rising, by three digits of their bits from the least significant. For thousands of
/// floats that is several times as fast as std::sort. None may be NaN.
void radix_sort(std::vector<float>& values);

}  // namespace voxseg
