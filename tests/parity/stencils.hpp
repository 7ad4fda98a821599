// Checks of the stencils that hold for every device.
#pragma once

#include "tests/support/trial.hpp"

namespace voxseg::test {

/// Sizes that end inside a tile or have an axis of one voxel, with few and many classes and
/// channels.
std::vector<TrialKind> stencil_trials();

/// Each stencil gives the bits of its definition in core/math, called for one voxel after another.
void check_stencils(Device& device, const TrialKind& kind);

}  // namespace voxseg::test
