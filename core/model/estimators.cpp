#include "core/model/estimators.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg {

bool has_converged(const Model& before, const Mixture& after, double tolerance) {
  for (std::size_t k = 0; k < before.classes.size(); ++k) {
    for (std::size_t i = 0; i < before.channels(); ++i) {
      const double moved = after.model().classes[k].mean[i] - before.classes[k].mean[i];
      if (std::abs(moved) > tolerance * after.sd(k, i)) return false;
    }
  }
  return true;
}

Outcome fit_kmeans(IntensityPasses& passes, Mixture& mixture, int cap) {
  for (int iteration = 1; iteration <= cap; ++iteration) {
    const Model before = mixture.model();
    const ClassTerms terms = mixture.kmeans_terms();
    mixture.reestimate(passes.nearest_moments(terms), terms);
    if (has_converged(before, mixture, kEstimators.tolerance)) return {iteration, true};
  }
  return {cap, false};
}

Outcome fit_em(IntensityPasses& passes, Mixture& mixture, Weights weights, int cap) {
  double before = 0;
  for (int iteration = 1; iteration <= cap; ++iteration) {
    const ClassTerms terms = mixture.terms(weights);
    const Moments moments = passes.mixture_moments(terms);
    const double likelihood = mixture.log_likelihood(moments, terms);
    // A log-likelihood can pass through 0, where a proportion of it would mean nothing.
    const double tolerance = kEstimators.tolerance * std::max(std::abs(likelihood), 1.0);
    if (iteration > 1 && std::abs(likelihood - before) < tolerance) return {iteration, true};
    mixture.reestimate(moments, terms);
    before = likelihood;
  }
  return {cap, false};
}

void fit_labels(VoxelPasses& voxels, Mixture& mixture, int passes) {
  for (int pass = 0; pass < passes; ++pass) {
    const ClassTerms terms = mixture.terms(Weights::left_out);
    mixture.reestimate(voxels.label_moments(terms), terms);
  }
}

}  // namespace voxseg
