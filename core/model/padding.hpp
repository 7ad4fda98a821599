// Padding is a constant that fills the places where nothing was scanned, though the file does not
// say so. It lies at a corner of the volume, and apart from the other values.
#pragma once

#include <vector>

#include "core/base/image.hpp"

namespace voxseg {

/// Puts the padding outside, and returns the number of its voxels.
std::uint64_t leave_out_padding(Image& image, bool may_be_zero);

/// The first channel's padding values other than 0, in the input's units.
std::vector<double> padding_values(const Image& image);

}  // namespace voxseg
