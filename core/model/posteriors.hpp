// Each class's conditional probability at a voxel, given its value, its priors and its neighbours'
// labels: exp(-E / T) over the sum for all classes, where E is the voxel's part of the energy in
// core/model/markov_field.hpp (Besag 1986).
#pragma once

#include "core/model/partial_volume.hpp"
#include "core/ops/posteriors/posteriors.hpp"

namespace voxseg {

/// Those of the last stage, under the labels that the optimiser chose. A voxel whose final label
/// differs from that is certain of it.
PosteriorVolumes posteriors_of(const FitState& state, const FitOptions& options,
                               const Volume<Label>& optimised_labels,
                               const Volume<Label>& final_labels, const VolumeIndices& indices);

}  // namespace voxseg
