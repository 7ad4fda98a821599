// Masks that the values give.
#pragma once

#include "core/ops/region/region.hpp"

namespace voxseg {

/// The patient or the specimen, with what it encloses. The first channel decides.
Region find_specimen(const Scan& scan);

/// For a scan whose zeros are left out. Resampling leaves ripples on such a background; where it
/// has, this is what stands out from them.
std::optional<Region> above_ripples(const Scan& scan);

}  // namespace voxseg
