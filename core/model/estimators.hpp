// The estimators of a Gaussian mixture that ignore where voxels lie.
//
// k-means (Lloyd 1982) lowers the sum of the squared distances to the nearest mean. EM (Dempster,
// Laird and Rubin 1977) raises the log-likelihood, the sum of log(sum over k of w_k N(x; m_k,
// C_k)).
#pragma once

#include "core/model/mixture.hpp"
#include "core/model/stage_log.hpp"
#include "core/ops/passes/passes.hpp"

namespace voxseg {

/// Chosen on phantoms and on BrainWeb.
struct EstimatorParameters {
  int most_iterations = 100;
  /// k-means stops when no mean moves by this proportion of its class's standard deviation, and EM
  /// when the log-likelihood changes by less than this proportion. Going on would do harm, as mixed
  /// voxels slowly widen one class.
  double tolerance = 1e-3;
};
constexpr EstimatorParameters kEstimators;

/// Whether no mean has moved by more than `tolerance` of its class's standard deviation.
bool has_converged(const Model& before, const Mixture& after, double tolerance);

Outcome fit_kmeans(IntensityPasses& passes, Mixture& mixture,
                   int cap = kEstimators.most_iterations);

Outcome fit_em(IntensityPasses& passes, Mixture& mixture, Weights weights = Weights::included,
               int cap = kEstimators.most_iterations);

/// Estimates the classes from the voxels' labels. Sums are rounded in the units of the present
/// classes, so each further pass is more exact if these were far off.
void fit_labels(VoxelPasses& voxels, Mixture& mixture, int passes = 1);

}  // namespace voxseg
