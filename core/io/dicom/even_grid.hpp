#pragma once

#include "core/io/dicom/stacks.hpp"

namespace voxseg::io::dicom {

/// An even grid as fine as the thinnest of three or more uneven slices, which lie on it exactly.
/// Each of its slices repeats the one that covers its centre, so no value is interpolated, and no
/// border between slices moves by more than half a step. `stacked` has one slice for each of them.
Geometry even_grid_for(const std::vector<Slice>& rising, const Grid& stacked);

}  // namespace voxseg::io::dicom
