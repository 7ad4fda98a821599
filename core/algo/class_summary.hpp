#pragma once

#include <cstdint>
#include <vector>

#include "core/algo/mixture.hpp"
#include "core/image.hpp"

namespace voxseg {

/// The plain statistics of the voxels with one label, in the input's units.
struct ClassSummary {
  std::uint64_t voxels = 0;
  double volume_ml = 0;
  /// NaN for a class without voxels.
  double mean = 0;
  double sd = 0;
};

/// Gives outliers the darkest or the brightest class; by density they would go to the widest.
/// Returns how many there are.
std::uint64_t label_outliers(Image& image, Window window, const Mixture& mixture);

/// Renumbers the labels by rising mean, and describes each.
std::vector<ClassSummary> order_and_summarise(Image& image, const Mixture& mixture);

}  // namespace voxseg
