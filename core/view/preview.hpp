#pragma once

#include <string>

#include "core/io/header.hpp"
#include "core/io/stored_voxels.hpp"
#include "core/recipes/segmentation.hpp"

namespace voxseg::view {

/// A PNG: the labels over the first channel, a legend, the histogram with the fitted classes, and
/// any structures. The result must have its sample.
std::string preview_png(const io::LoadedImage& loaded, const Segmentation& result,
                        const io::Geometry& stored);

}  // namespace voxseg::view
