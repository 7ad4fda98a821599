// What the labels of a head's atlas count as at a voxel: the brain's mask, and the three tissues.
#pragma once

#include "core/atlas/pyramid.hpp"
#include "core/ops/atlas_posteriors/atlas_posteriors.hpp"

namespace voxseg {

LabelRules label_rules(const AtlasPyramid& pyramid);

}  // namespace voxseg
