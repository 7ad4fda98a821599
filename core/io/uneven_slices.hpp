// Brings a stack of uneven slices onto the even grid that has them in their true places.
#pragma once

#include "core/io/input.hpp"

namespace voxseg::io {

/// `stack` has a slab for each slice. The result points to the same voxels, and is the stack itself
/// if the geometry is even.
Channel spread_slices(const Channel& stack, const Geometry& geometry);

/// Other programs stack uneven slices evenly, and a mask that is drawn there lies on that stack.
/// Such an input follows the image's slices to their places; any other is returned as it is.
Input follow_uneven_slices(Input input, const Geometry& image);

}  // namespace voxseg::io
