#pragma once

#include "core/math/site_update.hpp"
#include "core/ops/passes/passes.hpp"

namespace voxseg {

struct PosteriorVolumes {
  Volume<float> uncertainty;
  Volume<float> posteriors;
};

/// Under the labels that the optimiser chose, which are those of `voxels`; see `Posteriors`. Class
/// k has the volume `places[k]`, unless that is `kNoPlace`. Without places, there is only the
/// uncertainty.
PosteriorVolumes find_posteriors(const VoxelPasses& voxels, const TermTable& terms,
                                 const SweepRule& rule, const Volume<Label>& final_labels,
                                 std::span<const std::uint8_t> places);

}  // namespace voxseg
