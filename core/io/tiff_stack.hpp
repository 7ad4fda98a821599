#pragma once

#include "core/io/layout.hpp"

namespace voxseg::io {

/// What a TIFF's first page says about all of them.
struct TiffStack {
  /// `z` counts the pages.
  Extent extent;
  /// In a pixel, and those of them that are channels.
  std::size_t samples = 1;
  std::size_t channels = 1;
  /// From the resolution, in its unit; 0 without one.
  double pixel_width = 0;
  double pixel_height = 0;
  /// 0 where the resolution has no unit.
  double mm_per_resolution_unit = 0;
  std::string description = {};
  /// How many the file has room for, if they follow the first without entries of their own.
  std::size_t most_bare_pages = 0;
};

/// Sets the geometry, the calibration, the channels and the volumes. Returns for each page the
/// slice of the array that its first channel is. The pages are all slices unless ImageJ, ImageJ2,
/// OME or tifffile has described them.
std::vector<std::size_t> arrange_pages(const TiffStack& stack, Layout& layout);

}  // namespace voxseg::io
