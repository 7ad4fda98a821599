// The global optimum of k-means in one dimension, by dynamic programming (Wang and Song 2011). The
// best clusters are runs of the sorted values, so with k runs over the first n values
//
//   best(k, n) = max over m < n of best(k - 1, m) + (sum of values m to n)^2 / (their count).
//
// The best m never falls as n grows, which brings the time to O(k n log n) (Gronlund et al. 2017).
#pragma once

#include <span>
#include <vector>

#include "core/base/statistics.hpp"
#include "core/ops/passes/histogram_passes.hpp"

namespace voxseg {

/// Its weight is the number of voxels.
Statistics describe(std::span<const ValueCount> values);

/// The values must rise, and be at least as many as the classes. The weights add up to 1.
std::vector<Statistics> optimal_partition(std::span<const ValueCount> values, std::size_t classes);

}  // namespace voxseg
