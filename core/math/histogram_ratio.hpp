// The likelihood ratio of a bin in a class: see core/model/histogram_classes.hpp. The constants
// were chosen on the real heads of docs/accuracy.md.
#pragma once

#include "core/math/portable.hpp"

namespace voxseg {

/// The pseudo-counts that a group takes from the histogram of all samples.
constexpr double kGroupPseudoCounts = 4;
/// The pseudo-counts with which all the classes of a group share one histogram.
constexpr double kSharedHistogram = 1e12;
/// No likelihood ratio is less, so that a class can win a bin back.
constexpr double kLeastRatio = 1e-3;

/// That of a class or a group with these posterior counts, in the bin and in all. `rarity` is
/// 1 / p(b), and `prior` is the ratio that the pseudo-counts have.
VOXSEG_HOST_DEVICE double histogram_ratio(double in_bin, double in_all, double rarity,
                                          double pseudo_counts = kGroupPseudoCounts,
                                          double prior = 1) {
  return (in_bin * rarity + pseudo_counts * prior) / (in_all + pseudo_counts);
}

}  // namespace voxseg
