// Points in millimetres, and trilinear interpolation between the nodes of a lattice.
#pragma once

#include "core/math/patch.hpp"

namespace voxseg {

struct Float3 {
  float x;
  float y;
  float z;

  /// From any three numbers that can be indexed.
  template <class Three>
  static Float3 of(const Three& three) {
    return {static_cast<float>(three[0]), static_cast<float>(three[1]),
            static_cast<float>(three[2])};
  }
  VOXSEG_HOST_DEVICE static Float3 at(Site site) {
    return {static_cast<float>(site.x), static_cast<float>(site.y), static_cast<float>(site.z)};
  }
};

VOXSEG_HOST_DEVICE Float3 operator+(Float3 a, Float3 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
VOXSEG_HOST_DEVICE Float3 operator-(Float3 a, Float3 b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
VOXSEG_HOST_DEVICE Float3 operator*(float factor, Float3 a) {
  return {factor * a.x, factor * a.y, factor * a.z};
}
VOXSEG_HOST_DEVICE float dot(Float3 a, Float3 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

/// An affine map: the rows of its matrix, and its shift.
struct Pose {
  Float3 x;
  Float3 y;
  Float3 z;
  Float3 shift;

  template <class Affine>
  static Pose of(const Affine& map) {
    return {Float3::of(map.rows[0]), Float3::of(map.rows[1]), Float3::of(map.rows[2]),
            Float3::of(map.shift)};
  }
  VOXSEG_HOST_DEVICE Float3 operator()(Float3 point) const {
    return Float3{dot(x, point), dot(y, point), dot(z, point)} + shift;
  }
};

/// The eight nodes around a point. Corner i is bit 0 further along x, bit 1 along y, bit 2 along z.
struct Corners {
  std::uint32_t first;
  std::uint32_t row;
  std::uint32_t slice;
  /// From the first corner to the last, 0 to 1.
  Float3 part;
  /// How fast that grows with the point, which is 0 beyond the lattice.
  Float3 slope;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t node(unsigned corner) const {
    return first + (corner & 1) + (corner >> 1 & 1) * row + (corner >> 2) * slice;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE float weight(unsigned corner) const {
    return ((corner & 1) != 0 ? part.x : 1 - part.x) * ((corner & 2) != 0 ? part.y : 1 - part.y) *
           ((corner & 4) != 0 ? part.z : 1 - part.z);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t nearest() const {
    return first + (part.x > 0.5F ? 1 : 0) + (part.y > 0.5F ? row : 0) +
           (part.z > 0.5F ? slice : 0);
  }
};

/// At least two nodes along each axis, numbered with x running fastest.
struct Lattice3 {
  Site size;
  Float3 origin;
  float spacing;
  float nodes_per_mm;

  template <class Sizes, class Three>
  static Lattice3 of(const Sizes& sizes, const Three& origin, double spacing) {
    return {{static_cast<std::int32_t>(sizes[0]), static_cast<std::int32_t>(sizes[1]),
             static_cast<std::int32_t>(sizes[2])},
            Float3::of(origin),
            static_cast<float>(spacing),
            static_cast<float>(1 / spacing)};
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t nodes() const { return size.x * size.y * size.z; }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t node(Site site) const {
    return (site.z * size.y + site.y) * size.x + site.x;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE Site site_of(std::uint64_t node) const {
    const auto own = static_cast<std::int32_t>(node);
    return {own % size.x, own / size.x % size.y, own / size.x / size.y};
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE bool holds(Site site) const {
    return site.x >= 0 && site.y >= 0 && site.z >= 0 && site.x < size.x && site.y < size.y &&
           site.z < size.z;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE Float3 position(Site site) const {
    return origin + spacing * Float3::at(site);
  }

  /// A point beyond the lattice counts as the nearest one on it.
  [[nodiscard]] VOXSEG_HOST_DEVICE Corners around(Float3 point) const {
    const Float3 at = nodes_per_mm * (point - origin);
    Corners corners{
        0, static_cast<std::uint32_t>(size.x), static_cast<std::uint32_t>(size.x * size.y), {}, {}};
    corners.first = node({split(at.x, size.x, corners.part.x, corners.slope.x),
                          split(at.y, size.y, corners.part.y, corners.slope.y),
                          split(at.z, size.z, corners.part.z, corners.slope.z)});
    return corners;
  }

  VOXSEG_HOST_DEVICE std::int32_t split(float at, std::int32_t count, float& part,
                                        float& slope) const {
    const float held = at_most(at_least(at, 0), static_cast<float>(count - 1));
    const auto whole = static_cast<std::int32_t>(at_most(held, static_cast<float>(count - 2)));
    part = held - static_cast<float>(whole);
    slope = held == at ? nodes_per_mm : 0;
    return whole;
  }
};

/// A smooth shift of each point.
struct Displacement {
  Lattice3 lattice;
  const Float3* shifts;

  [[nodiscard]] VOXSEG_HOST_DEVICE Float3 at(Float3 point) const {
    const Corners corners = lattice.around(point);
    Float3 sum{};
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 8; ++i) sum = sum + corners.weight(i) * shifts[corners.node(i)];
    return sum;
  }
  VOXSEG_HOST_DEVICE Float3 operator()(Float3 point) const { return point + at(point); }
};

}  // namespace voxseg
