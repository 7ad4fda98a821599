// Each takes a field for each channel.
#pragma once

#include "core/ops/bias/arithmetic.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// In the scan's own floats.
void divide_bias(const Scan& scan, std::span<const BiasPolynomial> fields);

/// On the whole grid.
Volume<float> draw_bias(const Scan& scan, std::span<const BiasPolynomial> fields);

}  // namespace voxseg
