#pragma once

#include "core/ops/scan.hpp"

namespace voxseg {

/// The scan with samples of its own, after `Despike`. There is a margin for each channel.
Scan despiked(Scan scan, std::span<const float> margins);

}  // namespace voxseg
