// From a fitted atlas to the classes, the priors and the structures of CSF, grey and white matter.
//
// The classes are those of pure tissue, so that a voxel goes to the tissue that fills most of it.
// The atlas only rules out what is implausible, and keeps deep grey matter grey.
#pragma once

#include "core/atlas/lattice_samples.hpp"
#include "core/measure/label_volume.hpp"
#include "core/model/fit_state.hpp"
#include "core/ops/atlas_posteriors/atlas_posteriors.hpp"
#include "core/recipes/brain/built_in_atlas.hpp"

namespace voxseg {

/// The training samples of each tissue: voxels that the atlas places well within it, and so are
/// pure.
struct TissueCores {
  std::array<VoxelList, kTissues> voxels;
  /// White matter and CSF are both darker than grey matter, as in a FLAIR, or both brighter. A mix
  /// of CSF and grey matter can then look like white matter.
  bool is_white_between;
};

/// `classes` has each sample's likeliest intensity class.
TissueCores find_cores(const LatticeSamples& samples, std::span<const std::uint8_t> classes,
                       const LabelTable& table, std::size_t channels);

/// What each label counts as, and how its probability becomes the tissues' priors.
LabelRules tissue_rules(const LabelTable& table, const TissueCores& cores, bool is_stripped);

/// Estimates each tissue's Gaussian from its training samples, and scales the priors by the
/// contrast between them. The state's samples must be free of the bias field.
void anchor_tissues(FitState& state, const TissueCores& cores, bool is_stripped,
                    const LabelTable& table, double prior_weight);

/// Gives each voxel the likeliest structure of its tissue. The scan has the input's samples, and
/// the tissues for its labels.
LabelVolume find_structures(const Scan& scan, const Volume<std::uint8_t>& likeliest_labels,
                            const LabelTable& table, const Model& tissues);

}  // namespace voxseg
