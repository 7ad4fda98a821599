// The fits that ignore where voxels lie.
#pragma once

#include "core/algo/mixture.hpp"
#include "core/algo/outcome.hpp"
#include "core/backend.hpp"

namespace voxseg {

constexpr int kMaxFitIterations = 100;

/// Lloyd's iteration, until no mean moves by more than 0.1 % of its class's standard deviation.
Outcome fit_kmeans(IntensityPasses& passes, Mixture& mixture, int cap = kMaxFitIterations);

/// Until the log-likelihood changes by under 0.1 %. Going on does harm: voxels of mixed tissue
/// slowly widen one class.
Outcome fit_em(IntensityPasses& passes, Mixture& mixture, int cap = kMaxFitIterations);

/// Estimates the classes from the back end's labels.
void fit_labels(Backend& backend, Mixture& mixture);

}  // namespace voxseg
