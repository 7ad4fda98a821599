#include "core/ops/passes/histogram_passes.hpp"

#include "core/base/instruction_set.hpp"

namespace voxseg {
namespace {

/// Calls `add(moments, value, count)` for each bin, with the processor's own fused multiply-add.
template <class Add>
Moments sum_values(std::span<const ValueCount> values, const TermTable& terms, const Add& add) {
  Moments moments(terms);
  cpu::run_with_fastest([&] {
    for (const auto [value, count] : values)
      add(moments, Point<1>{{value}}, static_cast<std::int64_t>(count));
  });
  return moments;
}

}  // namespace

Moments HistogramPasses::nearest_moments(const TermTable& terms) {
  return sum_values(values_, terms, [&](Moments& moments, Point<1> x, std::int64_t count) {
    std::uint32_t nearest = 0;
    for (std::uint32_t k = 1; k < terms.classes; ++k) {
      if (distance(terms.single(k), x.at[0]) < distance(terms.single(nearest), x.at[0]))
        nearest = k;
    }
    moments.add(terms, nearest, x, kWholeShare, count);
  });
}

Moments HistogramPasses::mixture_moments(const TermTable& terms) {
  std::vector<float> densities(terms.classes);
  return sum_values(values_, terms, [&](Moments& moments, Point<1> x, std::int64_t count) {
    float least = INFINITY;
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      densities[k] = cost(terms.single(k), x.at[0]);
      least = at_most(densities[k], least);
    }
    float total = 0;
    for (float& density : densities) {
      density = relative_density(density, least);
      total += density;
    }
    moments.cost += count * static_cast<std::int32_t>(mixture_cost(least, total));
    const float to_share = share_per_density(total);
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      const float share = densities[k] * to_share;
      if (share >= kLeastShare) moments.add(terms, k, x, share, count);
    }
  });
}

}  // namespace voxseg
