#pragma once

#include <vector>

#include "core/device/device.hpp"

namespace voxseg::test {

/// Resampled labels are those of the nearest voxel, and a resampled ramp is the ramp, wherever the
/// transform takes a voxel. Parts of the source give what the whole does. Returns the bits of all
/// that was resampled.
std::vector<std::uint32_t> check_resampling(Device& device, bool has_field);

}  // namespace voxseg::test
