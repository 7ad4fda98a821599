#pragma once

#include "core/image.hpp"

namespace voxseg::io {

/// Puts outside each voxel of `image` that is outside in `mask`. The mask may store the same grid
/// with its axes in another order or direction; any other grid is an input error.
void apply_mask(Image& image, const Image& mask);

}  // namespace voxseg::io
