#pragma once

#include "core/measure/class_summary.hpp"

namespace voxseg {

/// Each voxel's local thickness within its class, in millimetres. `indices` holds k + 1 for class
/// k. The classes, which must have their numbers of voxels, get their means.
Buffer<float> measure_thickness(const Scan& scan, const Volume<Label>& indices,
                                std::span<ClassSummary> classes);

}  // namespace voxseg
