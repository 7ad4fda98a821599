#pragma once

#include <span>
#include <vector>

#include "core/algo/mixture.hpp"
#include "core/algo/survey.hpp"

namespace voxseg {

/// The global optimum of k-means on rising `values`, of which there are at least `classes`: the
/// split into runs with the least sum of squares. In one dimension dynamic programming finds it,
/// in O(classes n log n).
std::vector<Gaussian> optimal_partition(std::span<const ValueCount> values, std::size_t classes);

}  // namespace voxseg
