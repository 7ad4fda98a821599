#pragma once

#include "core/ops/affine_steps/arithmetic.hpp"
#include "core/ops/registration/registration.hpp"

namespace voxseg {

/// See `StepAffines`.
struct AffineSchedule {
  std::span<const std::uint8_t> groups;
  AffinePrior prior;
  double longest_step;
  int steps;
};

/// Takes each map so many steps further against the atlas, without a wait between them.
/// `likelihoods` has a table for each to start with. Returns the last `ScoreAffines`'s counters.
std::vector<std::int64_t> step_affines(Queue& queue, const DeviceMap& atlas,
                                       const Points<Float3>& points,
                                       std::span<const float> likelihoods,
                                       const AffineSchedule& schedule,
                                       std::vector<AffineState>& states);

}  // namespace voxseg
