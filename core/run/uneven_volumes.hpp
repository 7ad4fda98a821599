// Volumes in a stack whose slices differ in thickness.
#pragma once

#include "core/io/header.hpp"
#include "core/recipes/segmentation.hpp"

namespace voxseg::run {

// The voxels lie on `grid`, which has the axes of the `stored` one in any order and direction.

/// The sum of the fractions, in ml.
double uneven_volume(std::span<const float> fractions, const Grid& grid,
                     const io::Geometry& stored);

/// Sets the classes' volumes from their labels, and scales any intracranial volume alike.
void weigh_uneven_slices(const Image& image, const io::Geometry& stored, Segmentation& result);

}  // namespace voxseg::run
