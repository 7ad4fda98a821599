#pragma once

#include "core/ops/scan.hpp"

namespace voxseg {

/// In sample units. The mean and the sd are NaN where there are no voxels.
struct Statistics {
  std::uint64_t voxels;
  double mean;
  double sd;
};

/// Those of each class's voxels in one channel. `indices`, of 8 or 16 bits, holds k + 1 for class
/// k, and 0 for none. The nearer `expected` is, the fewer passes it takes: usually one.
std::vector<Statistics> statistics_of(const Scan& scan, std::size_t channel,
                                      const AnyVolume& indices,
                                      std::span<const Statistics> expected);

}  // namespace voxseg
