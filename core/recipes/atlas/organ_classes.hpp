// The Gaussian classes of an organ under its fitted atlas, and of the background around it.
#pragma once

#include "core/model/partial_volume.hpp"
#include "core/recipes/atlas/organ.hpp"

namespace voxseg {

/// The Gaussians of the background.
constexpr std::size_t kBackgroundClasses = 4;

/// Gives the state the organ's classes, then the background's, and the priors of all.
void fit_organ_classes(FitState& state, const Organ& organ, const LabelTable& table,
                       double prior_weight);

/// Puts outside the voxels that have a later label than the organ's `classes`, and forgets these.
void drop_background(Job& job, FitState& state, std::size_t classes);

/// The outermost voxels are mixed with the background, which has no fraction, so they count as
/// pure.
FractionMap organ_fractions(const FitState& state, const FitOptions& options);

}  // namespace voxseg
