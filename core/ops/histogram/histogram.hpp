#pragma once

#include "core/ops/scan.hpp"

namespace voxseg {

/// For each of kAllCodes, how many of the voxels inside the scan have it.
std::vector<std::int64_t> count_codes(const Scan& scan, const Volume<std::uint16_t>& codes);

}  // namespace voxseg
