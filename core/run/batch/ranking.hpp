// Which items of a batch to look at first.
//
// Heads differ in size, so a volume v is taken as x = log(v / intracranial volume), where there is
// one. It is unusual if its modified z-score, |x - median| / (1.4826 MAD), is over a limit
// (Iglewicz and Hoaglin 1993). The same holds for the logarithms of a head's noise and scatter,
// which motion and ghosts raise, but only above the median. Items are ranked by their quality, less
// a deduction for each unit by which such a score passes its limit, and one for having warnings.
#pragma once

#include "core/run/batch/volume_columns.hpp"

namespace voxseg::run {

struct UnusualVolume {
  std::size_t column;
  /// What the item would have at the batch's median.
  double expected_ml;
};

struct Standing {
  /// Its place among the results.
  std::size_t item;
  /// The lower, the sooner it should be looked at. A failure has the lowest.
  double trust;
  /// From the most unusual.
  std::vector<UnusualVolume> unusual = {};
  /// Its quality lies far below the batch's.
  bool has_low_quality = false;
  /// Its noise or its scatter lies far above.
  bool is_noisy = false;

  [[nodiscard]] bool is_unusual() const { return has_low_quality || is_noisy || !unusual.empty(); }
};

/// Those that are done or have failed, from the least trusted.
std::vector<Standing> rank_items(const std::vector<ItemResult>& results,
                                 const std::vector<VolumeColumn>& columns);

}  // namespace voxseg::run
