// A region's convex hull, as a discrete oriented polytope (Klosowski et al. 1998): its faces have
// fixed normals, and each touches the region.
#pragma once

#include <optional>

#include "core/ops/region/region.hpp"

namespace voxseg {

class ConvexHull {
 public:
  /// With `axis`, it is the prism that runs through the whole grid along that.
  explicit ConvexHull(const Region& region, std::optional<std::size_t> axis = std::nullopt);

  [[nodiscard]] Region voxels() const;
  /// The greatest distance between two opposite faces. The region must have a voxel.
  [[nodiscard]] double widest_mm() const;

 private:
  Scan scan_;
  /// Opposite ones are equally far from the two ends.
  std::vector<Site> normals_;
  std::vector<std::uint32_t> supports_;
};

}  // namespace voxseg
