#pragma once

#include <algorithm>

#include "core/base/grid.hpp"

namespace voxseg {

/// An axis-aligned bounding box. It starts empty.
struct Bounds {
  Vector3 low{1e30, 1e30, 1e30};
  Vector3 high{-1e30, -1e30, -1e30};

  /// The box of a grid's voxel indices.
  static Bounds of(const Extent& extent) {
    return {{},
            {static_cast<double>(extent.x - 1), static_cast<double>(extent.y - 1),
             static_cast<double>(extent.z - 1)}};
  }

  void add(const Vector3& point) {
    for (std::size_t i = 0; i < 3; ++i) {
      low[i] = std::min(low[i], point[i]);
      high[i] = std::max(high[i], point[i]);
    }
  }
  [[nodiscard]] bool holds(const Vector3& point) const {
    return point[0] >= low[0] && point[1] >= low[1] && point[2] >= low[2] && point[0] <= high[0] &&
           point[1] <= high[1] && point[2] <= high[2];
  }
  [[nodiscard]] Bounds grown_by(double margin) const {
    const Vector3 all{margin, margin, margin};
    return {low - all, high + all};
  }
  [[nodiscard]] std::array<Vector3, 8> corners() const {
    std::array<Vector3, 8> all{};
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (std::size_t axis = 0; axis < 3; ++axis)
        all[i][axis] = (i >> axis & 1) != 0 ? high[axis] : low[axis];
    }
    return all;
  }
  [[nodiscard]] Vector3 centre() const { return 0.5 * (low + high); }
  [[nodiscard]] Vector3 sides() const { return high - low; }
};

}  // namespace voxseg
