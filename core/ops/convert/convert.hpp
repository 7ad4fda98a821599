#pragma once

#include "core/ops/convert/arithmetic.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

constexpr Window kAllSamples{-kLargestSample, kLargestSample};

/// The scan with samples of its own: floats within kAllSamples, and 0 outside.
Scan in_floats(Scan scan);

/// Turns the scan's floats into the input's units.
void to_values(const Scan& scan);

/// Sets `to` to `table[from]` inside the scan, and to 0 outside. Each is of 8 or 16 bits, and they
/// may be the same.
void relabel(const Scan& scan, const AnyVolume& from, std::span<const std::uint16_t> table,
             const AnyVolume& to);

}  // namespace voxseg
