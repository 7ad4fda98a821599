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

/// The same for every channel of `image`, from which the scan was uploaded, and for a table that
/// may have about as many classes as there are voxels. `expected` gives each channel's guesses.
std::vector<std::vector<Statistics>> statistics_of_table(
    const Scan& scan, Image& image, const Volume<std::uint16_t>& indices,
    const std::vector<std::vector<Statistics>>& expected);

}  // namespace voxseg
