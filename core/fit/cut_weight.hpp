#pragma once

#include <span>

#include "core/base/grid.hpp"
#include "core/math/site_update.hpp"

namespace voxseg {

/// The summed weight of the pairs of neighbours that are inside and have unequal labels.
std::int64_t cut_weight(std::span<const Label> labels, const Extent& extent,
                        NeighbourWeights weights);

}  // namespace voxseg
