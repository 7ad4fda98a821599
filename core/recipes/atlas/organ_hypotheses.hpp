// The maps do not say what surrounds an organ, and the registration's histograms may take any
// shape. So a layered organ has several optima, in which each class takes the place of the next.
// Each hypothesis below leads to one, and the best after the coarse steps is kept.
//
//   bed      Other tissue surrounds the organ.
//   bare     None does. Under the first, such an organ shrinks until its outer layer is the bed.
//   body     The air is left out, as an organ may swell towards its body's outline.
//   smaller  The first again, from a smaller start, for an organ that is smaller than the maps'.
//
// Fits of one size are compared by I, the mutual information of intensity and expected class. But I
// also rises as an organ swells over more kinds of tissue, and some class then holds two of them.
// So fits of different sizes are compared by I over the geometric mean of the classes' spreads,
//
//   s^2 = c + w v,
//
// where v is a class's variance and c its autocovariance between neighbouring samples. Noise adds
// to v, and would hide a second tissue there, but it adds nothing to c.
#pragma once

#include <memory>

#include "core/atlas/atlas_fit.hpp"
#include "core/recipes/atlas/organ_pose.hpp"
#include "core/recipes/recipe.hpp"

namespace voxseg {

struct OrganHypothesis {
  std::vector<HistogramPrior> priors;
  OrganPose pose = {};
  /// After the coarse steps. It is null if the organ had too few samples.
  std::unique_ptr<AtlasFit> fit = nullptr;
  FitMeasures measures = {};
  /// There is one if a fit of another size is nearly as good.
  std::optional<std::string> warning = {};
};

/// The scan's grid is from `in_atlas_units`. The device holds at most two fits at a time.
OrganHypothesis best_hypothesis(Job& job, const Scan& scan, const AtlasPyramid& atlas,
                                std::span<const DeviceMap> levels, bool estimates_bias);

}  // namespace voxseg
