// Checks that hold for every device.
#pragma once

#include "tests/support/trial.hpp"

namespace voxseg::test {

/// Every pass gives the same bits on both devices. Returns what the first was asked.
Usage check_same_passes(Device& first, Device& second, const TrialKind& kind);

/// Every pass agrees with tests/reference.
void check_against_reference(Device& device, const TrialKind& kind);

/// EM's sums for many classes far from the origin, one of which has this sd where the others have
/// 1, agree with tests/reference. Returns them.
Moments check_narrow_class(Device& device, double sd, bool is_full);

/// On tables of many shapes, `classify` agrees with tests/reference, and with the CPU bit for bit.
void check_classify(Device& device);

FitOptions every_correction(Optimizer optimizer);
std::set<Output> every_map();

/// The labels, the model, the maps and the other volumes have the same bits.
void check_same_results(const Segmentation& first, const Segmentation& second);

}  // namespace voxseg::test
