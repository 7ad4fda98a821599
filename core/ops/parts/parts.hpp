// A region's connected parts, in the order of their first voxels.
#pragma once

#include <optional>

#include "core/ops/parts/arithmetic.hpp"
#include "core/ops/region/region.hpp"

namespace voxseg {

/// Which voxels are neighbours.
struct Links {
  /// 6, 18 or 26.
  int neighbors = 6;
  /// Each slice across this axis is taken by itself. Runs lie along x, so slices across that stay
  /// joined; but as for any, the first and the last are no way out of a hole.
  std::optional<std::size_t> sliced = std::nullopt;

  /// The axes that parts extend along.
  [[nodiscard]] std::array<bool, 3> axes() const { return {sliced != 0, sliced != 1, sliced != 2}; }
};

/// Is given a part, and the voxels of the largest.
using PartTest = std::function<bool(const PartSums&, std::int64_t)>;

/// Those that pass the test. There may be kMostMarks marks.
Region parts_where(const Region& region, Links links, const std::vector<Region>& marks,
                   const PartTest& test);

/// Those that have a voxel of `mark`. It is quick however many there are, as the host sees none.
Region parts_touching(const Region& region, Links links, const Region& mark);

/// With the parts of the rest that reach no face of the grid, or no edge of their slice.
Region filled(const Region& region, Links links = {});

/// All 0, for `place_parts`.
Volume<std::uint32_t> zero_numbers(const Scan& scan);

/// Also numbers the region's voxels by their part, from `first`, unless `numbers` holds nothing.
std::vector<PlacedSums> place_parts(const Region& region, Links links,
                                    const std::vector<Region>& marks, std::size_t first,
                                    const Volume<std::uint32_t>& numbers);

/// The mean of its voxels' indices. It must have some.
Vector3 centre_of(const Region& region);

}  // namespace voxseg
