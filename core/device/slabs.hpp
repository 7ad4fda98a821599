// How a volume is cut up when a GPU cannot hold all of it.
#pragma once

#include <vector>

#include "core/base/grid.hpp"
#include "core/base/parallel.hpp"

namespace voxseg {

/// Whole rows of a volume.
struct Box {
  Range y;
  Range z;

  [[nodiscard]] std::size_t rows() const { return y.size() * z.size(); }
};

inline Box whole(const Extent& extent) {
  return {{0, extent.y}, {0, extent.z}};
}

/// The box and the rows within `reach` of it.
Box with_halo(const Box& box, const Extent& extent, std::size_t reach);

/// Boxes that cover the volume, each with at most `most_rows` rows with its halo. They are whole
/// slices if those fit. None if nothing does.
std::vector<Box> cut_into_slabs(const Extent& extent, std::size_t most_rows, std::size_t reach);

}  // namespace voxseg
