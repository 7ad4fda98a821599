// k-means would rather split a tissue in half than spend a class on a few voxels.
#pragma once

#include <optional>

#include "core/base/model.hpp"
#include "core/fit/survey.hpp"

namespace voxseg {

/// Whether k-means cuts through the peak of one tissue, or has a rare
/// class that is mostly mixed voxels.
bool may_have_small_class(const Scan& scan, const Survey& survey, const SegmentOptions& options);

struct SmallClasses {
  /// All classes, as they are in pure voxels. The small ones come last.
  Model model;
  std::size_t count;
  /// For each channel, what these take in.
  std::vector<Window> windows;
};

/// For such a scan: compact groups of voxels that lie far from every tissue.
std::optional<SmallClasses> find_small_classes(const Scan& scan, const Survey& survey,
                                               const SegmentOptions& options);

}  // namespace voxseg
