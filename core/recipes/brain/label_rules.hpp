// What the labels of a head's atlas count as at a voxel: the brain's mask, and the three tissues.
#pragma once

#include "core/atlas/atlas.hpp"
#include "core/ops/atlas_posteriors/atlas_posteriors.hpp"

namespace voxseg {

LabelRules label_rules(const Atlas& atlas, bool is_stripped);

}  // namespace voxseg
