#include "core/algo/fit.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg {
namespace {

constexpr double kTolerance = 1e-3;

bool has_settled(const Gaussian& before, const Gaussian& after) {
  return std::abs(after.mean - before.mean) <= kTolerance * after.sd;
}

}  // namespace

Outcome fit_kmeans(IntensityPasses& passes, Mixture& mixture, int cap) {
  for (int iteration = 1; iteration <= cap; ++iteration) {
    const std::vector<Gaussian> before = mixture.classes();
    mixture.reestimate(passes.nearest_moments(mixture.density_terms()));
    if (std::equal(before.begin(), before.end(), mixture.classes().begin(), has_settled)) {
      return {iteration, true};
    }
  }
  return {cap, false};
}

Outcome fit_em(IntensityPasses& passes, Mixture& mixture, int cap) {
  double before = 0;
  for (int iteration = 1; iteration <= cap; ++iteration) {
    const Moments moments = passes.mixture_moments(mixture.weighted_terms());
    const double likelihood = Mixture::log_likelihood(moments);
    // A log-likelihood can pass through 0, where a share of it would mean nothing.
    const double tolerance = kTolerance * std::max(std::abs(likelihood), 1.0);
    if (iteration > 1 && std::abs(likelihood - before) < tolerance) return {iteration, true};
    mixture.reestimate(moments);
    before = likelihood;
  }
  return {cap, false};
}

}  // namespace voxseg
