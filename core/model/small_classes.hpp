// k-means would rather split a large class in half than spend a class on a few voxels, and EM
// widens a rare class until it has all its mixed voxels. This finds such classes as compact
// clusters of outliers from the large ones, and estimates each from its purest voxels.
#pragma once

#include <optional>

#include "core/base/model.hpp"
#include "core/model/intensity_statistics.hpp"

namespace voxseg {

/// A quick test: whether k-means splits a mode, or has a rare class of mostly mixed voxels.
bool may_have_small_class(const Scan& scan, const IntensityStatistics& statistics,
                          const FitOptions& options);

struct SmallClasses {
  /// All classes, as they are in pure voxels. The small ones come last.
  Model model;
  std::size_t count;
  /// For each channel, a window that takes them in.
  std::vector<Window> windows;
};

/// The search itself, for a scan that has passed that test.
std::optional<SmallClasses> find_small_classes(const Scan& scan,
                                               const IntensityStatistics& statistics,
                                               const FitOptions& options);

}  // namespace voxseg
