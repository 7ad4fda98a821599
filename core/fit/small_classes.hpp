// k-means would rather split a tissue in half than spend a class on a few voxels.
#pragma once

#include <optional>

#include "core/base/model.hpp"
#include "core/fit/survey.hpp"

namespace voxseg {

/// Whether k-means, with so many classes, cuts through the peak of one tissue.
bool splits_a_tissue(const Scan& scan, const Survey& survey, std::size_t classes,
                     std::uint64_t seed);

struct SmallClasses {
  /// All classes, as they are in pure voxels. The small ones come last.
  Model model;
  std::size_t count;
  /// For each channel, what these take in.
  std::vector<Window> windows;
};

/// For a scan in which it does: compact groups of voxels that lie far from every tissue.
std::optional<SmallClasses> find_small_classes(const Scan& scan, const Survey& survey,
                                               std::size_t classes, std::uint64_t seed);

}  // namespace voxseg
