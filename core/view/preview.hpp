#pragma once

#include <string>

#include "core/fit/segmentation.hpp"

namespace voxseg::view {

constexpr int kPreviewWidth = 1140;
constexpr int kPreviewHeight = 860;

/// A PNG: three slices of the first channel, plain and under the labels, a legend, and the
/// histogram with the fitted classes. Sides are marked if the image `is_placed` in a patient. The
/// result must have its sample.
std::string preview_png(const Image& image, const Segmentation& result, const Grid& stored,
                        bool is_placed);

}  // namespace voxseg::view
