#include "core/algo/histogram_passes.hpp"

#include <algorithm>

namespace voxseg {
namespace {

void add_value(ClassMoments& sums, ClassTerm term, float share, ValueCount entry) {
  PartialMoments voxel;
  add_moments(voxel, share, deviation(term, entry.value));
  sums.add(voxel, static_cast<std::int64_t>(entry.count));
}

}  // namespace

Moments HistogramPasses::nearest_moments(ClassTerms terms) {
  Moments moments{std::vector<ClassMoments>(terms.size())};
  for (const ValueCount entry : values_) {
    std::size_t nearest = 0;
    for (std::size_t k = 1; k < terms.size(); ++k) {
      if (distance(terms[k], entry.value) < distance(terms[nearest], entry.value)) nearest = k;
    }
    add_value(moments.classes[nearest], terms[nearest], kWholeShare, entry);
  }
  return moments;
}

Moments HistogramPasses::mixture_moments(ClassTerms terms) {
  Moments moments{std::vector<ClassMoments>(terms.size())};
  std::vector<float> densities(terms.size());
  for (const ValueCount entry : values_) {
    float least = cost(terms[0], entry.value);
    for (const ClassTerm term : terms) least = at_most(cost(term, entry.value), least);
    float total = 0;
    for (std::size_t k = 0; k < terms.size(); ++k) {
      densities[k] = relative_density(cost(terms[k], entry.value), least);
      total += densities[k];
    }
    moments.cost += static_cast<std::int64_t>(entry.count) *
                    static_cast<std::int32_t>(mixture_cost(least, total));
    const float to_share = share_per_density(total);
    for (std::size_t k = 0; k < terms.size(); ++k) {
      add_value(moments.classes[k], terms[k], densities[k] * to_share, entry);
    }
  }
  return moments;
}

}  // namespace voxseg
