#pragma once

#include <span>

namespace voxseg {

/// Adds each value's `log2_of` to `sum`, in their order.
double add_log2_of_each(double sum, std::span<const double> values);

}  // namespace voxseg
