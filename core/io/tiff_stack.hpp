#pragma once

#include <string>

#include "core/io/picture.hpp"

namespace voxseg::io {

/// What a TIFF's first page says about all of them.
struct TiffStack {
  /// `z` counts the pages.
  Extent extent;
  /// From the resolution, in its unit.
  double pixel_width = 1;
  double pixel_height = 1;
  /// 0 where the resolution has no unit.
  double mm_per_resolution_unit = 0;
  std::string description;
};

/// Sets the geometry, and which pages are slices, channels and volumes. They are all slices unless
/// ImageJ, OME or tifffile has described them.
void arrange_pages(const TiffStack& stack, Picture& picture);

}  // namespace voxseg::io
