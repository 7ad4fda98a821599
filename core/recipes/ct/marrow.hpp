#pragma once

#include "core/recipes/ct/ct_scan.hpp"

namespace voxseg {

/// The `mineral` of bones with the marrow that it encloses. The `bright` voxels are all those that
/// have a bone's values.
Region with_marrow(const CtScan& ct, const Region& mineral, const Region& bright);

}  // namespace voxseg
