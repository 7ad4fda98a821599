#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace voxseg {

struct ValueCount {
  float value;
  std::uint64_t count;
};

/// Consecutive values.
struct Run {
  double weight;
  double mean;
  double sd;
};

/// `weight` is the number of voxels.
Run describe(std::span<const ValueCount> values);

/// The global optimum of k-means on rising `values`, of which there are at least `classes`: the
/// split into runs with the least sum of squares. In one dimension dynamic programming finds it,
/// in O(classes n log n). The weights add up to 1.
std::vector<Run> optimal_partition(std::span<const ValueCount> values, std::size_t classes);

}  // namespace voxseg
