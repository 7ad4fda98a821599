#pragma once

#include "core/ops/scan.hpp"

namespace voxseg {

/// Counts the voxels with a sample beyond its window. With one channel they get the darkest or the
/// brightest label; by density they would go to the widest class.
std::uint64_t label_outliers(const Scan& scan, std::span<const Window> windows, Label darkest,
                             Label brightest);

}  // namespace voxseg
