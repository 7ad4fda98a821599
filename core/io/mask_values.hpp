#pragma once

#include "core/io/stored_voxels.hpp"

namespace voxseg::io {

/// Other than 0 where a mask is inside. It was loaded without its zeros. A soft mask is inside
/// where it is over half; any other, such as a label map or a stripped scan, where it is not 0.
Buffer<Label> inside_of_mask(LoadedImage mask);

}  // namespace voxseg::io
