#pragma once

#include <string>
#include <vector>

#include "core/io/dicom/stacks.hpp"

namespace voxseg::io::dicom {

struct PlacedVolume {
  Geometry geometry;
  std::vector<Slice> slices;
  /// How uneven slices were placed, if they were.
  std::string warning = {};
};

/// The grid on which one volume's slices lie. The step between slices comes from their positions,
/// so a gantry's tilt becomes a shear. Uneven steps are an input error, unless they are allowed.
PlacedVolume place_slices(const std::vector<Slice>& rising, bool allow_uneven);

}  // namespace voxseg::io::dicom
