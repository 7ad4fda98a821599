// Tables of measures, as TSV. docs/measures.md has their columns.
#pragma once

#include "core/io/alignment.hpp"
#include "core/recipes/segmentation.hpp"

namespace voxseg::run {

/// "n/a" for NaN.
std::string number_cell(double value);

/// The axis of the grid that runs along `step`, either way.
std::size_t axis_along(const Grid& grid, const Vector3& step);

// The image has the labels, and `stored` is where its file has them.

std::string component_table(const Image& image, const Segmentation& result, const Grid& stored);
std::string slice_table(const Image& image, const Segmentation& result,
                        const io::Geometry& geometry);

}  // namespace voxseg::run
