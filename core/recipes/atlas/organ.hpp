// Registers an atlas of any organ to a scan.
#pragma once

#include "core/atlas/pyramid.hpp"
#include "core/ops/atlas_priors/atlas_priors.hpp"
#include "core/recipes/recipe.hpp"

namespace voxseg {

/// An atlas that has been fitted to a scan.
struct Organ {
  PlacedAtlas atlas;
  AtlasPlacement placement;
  BiasEstimate bias;
  /// For each output class, some voxels that lie well within it.
  std::vector<VoxelList> cores;
  /// The corrected local means of some voxels around the organ, channel by channel, in sample
  /// units.
  std::vector<float> surroundings;
};

Error organ_misfit(const std::string& fault);

LabelClasses label_classes(const LabelTable& table);

/// Also gives the job's result the placement, its quality and any warnings. Throws an input error
/// unless the fit is within the atlas's limits.
Organ find_organ(Job& job, const Scan& given, const AtlasPyramid& atlas, bool estimates_bias);

/// The scan, with only the voxels inside that may be the organ's.
Scan near_to(const Organ& organ, const Scan& scan, const LabelTable& table);

}  // namespace voxseg
