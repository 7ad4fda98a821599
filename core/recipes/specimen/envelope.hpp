// From a specimen's solid to its envelope: the solid with its pores, whose volume is the bulk
// volume of a porosity.
//
// There are three candidates: a morphological closing, the convex hull, and the whole field of
// view. A surface that was cut through a porous medium leaves pores open, which a closing only
// partly bridges. So a wider candidate is taken if the void that it adds is like the specimen's own
// pores.
#pragma once

#include "core/model/memory_need.hpp"
#include "core/ops/region/region.hpp"

namespace voxseg {

/// A material's values in the first channel, in the input's units.
struct Material {
  /// Half-way to the next darker one.
  double border;
  double mean;
};

/// Of what is at least as bright as the material. The scan's inside is the field of view.
Region envelope_of(const Scan& scan, const Material& material);

/// The length by which a region's details are judged: a fixed part of its size, and at least a
/// voxel. The size is the grid's middle side times the cube root of the region's share of the grid,
/// so that it does not depend on how much of a core's length was scanned.
double detail_mm(const Region& region);

MemoryNeed memory_for_envelope(const JobShape& shape);

}  // namespace voxseg
