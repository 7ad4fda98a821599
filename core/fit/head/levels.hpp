#pragma once

#include <array>

#include "core/base/atlas.hpp"

namespace voxseg {

/// The space between the corners.
struct Bounds {
  Vector3 low{1e30, 1e30, 1e30};
  Vector3 high{-1e30, -1e30, -1e30};

  void add(const Vector3& point);
  [[nodiscard]] bool holds(const Vector3& point) const {
    return point[0] >= low[0] && point[1] >= low[1] && point[2] >= low[2] && point[0] <= high[0] &&
           point[1] <= high[1] && point[2] <= high[2];
  }
  [[nodiscard]] Bounds grown_by(double margin) const;
};

/// An atlas, with what every registration to it needs.
struct AtlasLevels {
  static constexpr std::size_t kCount = 4;

  /// Throws an input error if it has no room for a brain.
  explicit AtlasLevels(Atlas atlas);

  /// The atlas itself, then each half as fine as the last.
  std::array<Atlas, kCount> levels;
  /// The cells of level 2 that are mostly within the skull, and those that are mostly not air.
  std::vector<Vector3> cranium;
  std::vector<Vector3> head;
  Bounds cranium_bounds;
  /// For each cell of level 2: whether the cranium is within some 12 mm.
  std::vector<std::uint8_t> is_near;

  [[nodiscard]] bool is_near_cranium(const Vector3& place) const;
  /// What a card needs for them, and for a registration.
  [[nodiscard]] std::size_t table_bytes() const;
};

}  // namespace voxseg
