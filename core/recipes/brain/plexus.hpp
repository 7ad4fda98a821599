// The choroid plexus counts to its ventricle, but can be as bright as any tissue, and the atlas
// cannot say where its thin strands lie. They are what a closing of the ventricle's fluid takes in.
#pragma once

#include "core/recipes/brain/structures.hpp"

namespace voxseg {

/// Finds it among the voxels that would be grey or white matter, and labels it as CSF. The scan's
/// labels are the tissues.
Region relabel_plexus(const Scan& scan, const AtlasPriors& atlas, const LabelTable& table,
                      const Lesions& lesions);

}  // namespace voxseg
