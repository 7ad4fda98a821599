#pragma once

#include "core/ops/denoise/arithmetic.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// The scan must be in floats that are finite, also outside. `scales` are, for each channel, 1 over
/// the noise's standard deviation.
Volume<float> non_local_means(const Scan& scan, Likeness likeness, std::span<const float> scales);

}  // namespace voxseg
