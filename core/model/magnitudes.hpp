#pragma once

#include <span>

#include "core/base/image.hpp"

namespace voxseg {

/// Whether more than noise and a few spikes lie far below 0, as after a scan was centred. A bias
/// field is a factor on magnitudes, and so cannot be fitted then. The mask may be empty, and
/// `lowest` and `highest` are the image's extreme values.
bool is_centred(const Image& image, std::span<const Label> mask, double lowest, double highest);

}  // namespace voxseg
