// Checks of the operations other than passes and sweeps, which hold for every device.
#pragma once

#include "tests/support/trial.hpp"

namespace voxseg::test {

/// Sizes that end inside a tile or have an axis of one voxel, with few and many classes and
/// channels.
std::vector<TrialKind> operation_trials();

/// Those with a faster form, or an answer that is easily had, give what a plain loop does.
void check_definitions(Device& device, const TrialKind& kind);

/// Each gives the same bits on both devices. Returns what the first was asked.
Usage check_same_operations(Device& first, Device& second, const TrialKind& kind);

}  // namespace voxseg::test
