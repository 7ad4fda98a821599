#pragma once

#include "core/base/image.hpp"

namespace voxseg {

/// Puts outside the voxels that a constant fills where nothing was scanned, though the file does
/// not say so, and returns their number. docs/method.md has the rule.
std::uint64_t leave_out_padding(Image& image, bool may_be_zero);

}  // namespace voxseg
