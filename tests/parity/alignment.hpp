#pragma once

#include <vector>

#include "core/device/device.hpp"

namespace voxseg::test {

/// Registers two contrasts of one object, whose motion it must find. Returns all numbers of the
/// fit, and what the device was asked.
std::pair<std::vector<double>, Usage> check_alignment(Device& device);

}  // namespace voxseg::test
