// Non-local means (Buades, Coll and Morel 2005), over a voxel and its 26 neighbours. Each gets the
// weight
//
//   exp(-max(d / (2 sigma^2) - 1, 0) / h)
//
// where d is the mean squared difference between the 3 x 3 x 3 patches around the two, and sigma
// the standard deviation of the noise.
#pragma once

#include "core/model/fit_state.hpp"

namespace voxseg {

/// Whether there is any noise to remove.
bool is_noisy(const IntensityStatistics& statistics);

/// The scan, which must come from `in_floats`, with its samples filtered.
Scan denoised(Scan scan, const IntensityStatistics& statistics);

/// Gives the state floats of its own if a correction or priors need them, as an atlas's do, and
/// denoises these if the options ask for it.
void prepare_samples(FitState& state, const FitOptions& options, StageLog& stages);

MemoryNeed memory_to_prepare(const JobShape& shape, const FitOptions& options);
/// What priors that a recipe makes by itself add to that.
MemoryNeed memory_for_floats(const JobShape& shape, const FitOptions& options);

}  // namespace voxseg
