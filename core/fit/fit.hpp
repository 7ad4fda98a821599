// The fits that ignore where voxels lie.
#pragma once

#include "core/fit/mixture.hpp"
#include "core/fit/outcome.hpp"
#include "core/ops/passes/passes.hpp"

namespace voxseg {

constexpr int kMaxFitIterations = 100;

/// Whether no mean has moved by more than `tolerance` of its class's standard deviation.
bool has_settled(const Model& before, const Mixture& after, double tolerance);

/// Lloyd's iteration, until no mean moves by more than 0.1 % of its class's standard deviation.
Outcome fit_kmeans(IntensityPasses& passes, Mixture& mixture, int cap = kMaxFitIterations);

/// Until the log-likelihood changes by under 0.1 %. Going on does harm: voxels of mixed tissue
/// slowly widen one class.
Outcome fit_em(IntensityPasses& passes, Mixture& mixture, Weights weights = Weights::included,
               int cap = kMaxFitIterations);

/// Estimates the classes from the voxels' labels.
void fit_labels(VoxelPasses& voxels, Mixture& mixture);

}  // namespace voxseg
