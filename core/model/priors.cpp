#include "core/model/priors.hpp"

#include <algorithm>

#include "core/model/start.hpp"

namespace voxseg {

Priors weigh_priors(const Volume<PriorCode>& codes, double weight) {
  if (weight == 0) return {};
  return {codes, static_cast<float>(weight / std::max(1 - weight, 1e-4) / kPriorStepsPerBit)};
}

Model start_from_priors(const Scan& scan, const IntensityStatistics& statistics,
                        const Volume<PriorCode>& codes) {
  // Vague priors would give classes that are nearly the same, so they count to the fourth power.
  constexpr double kSharpWeight = 0.8;
  Mixture mixture = alike_classes(codes.count(), statistics);
  VoxelPasses voxels(scan, statistics.windows(), weigh_priors(codes, kSharpWeight));
  const ClassTerms terms = mixture.terms(Weights::left_out);
  mixture.reestimate(voxels.mixture_moments(terms), terms);
  return mixture.model();
}

}  // namespace voxseg
