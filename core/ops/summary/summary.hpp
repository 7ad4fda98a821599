#pragma once

#include "core/base/statistics.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// The count, mean and sd of each class's voxels in one channel, in sample units. The last two are
/// NaN for an empty class. `indices`, of 8 or 16 bits, holds k + 1 for class k, and 0 for none. The
/// nearer `expected` is to the result, the fewer passes it takes: usually one.
std::vector<Statistics> statistics_of(const Scan& scan, std::size_t channel,
                                      const AnyVolume& indices,
                                      std::span<const Statistics> expected);

}  // namespace voxseg
