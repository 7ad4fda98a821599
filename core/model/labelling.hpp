// From a start to the labels: the fit to pure voxels, k-means, EM and the Markov field, as far as
// the state and the options call for each.
#pragma once

#include "core/model/fit_state.hpp"

namespace voxseg {

/// Gives a state that has no model yet one from its priors, or else from k-means on its statistics.
/// The windows take in any class that was given.
void choose_start(FitState& state, const FitOptions& options);

/// Fits the model and any bias field without the ignored voxels, and labels all.
void fit_and_label(FitState& state, const FitOptions& options, StageLog& stages,
                   const OnSweep& on_sweep = {});

MemoryNeed memory_to_label(const JobShape& shape, const FitOptions& options);

/// Counts the voxels beyond the statistics' windows. With one channel they get the darkest or the
/// brightest class, as the widest would otherwise win them all.
void label_outliers(FitState& state);

}  // namespace voxseg
