// Points in space, and trilinear interpolation between the nodes of a lattice.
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
  /// As three numbers of the host, such as a Vector3.
  template <class Three>
  [[nodiscard]] Three as() const {
    return {x, y, z};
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
VOXSEG_HOST_DEVICE Float3 cross(Float3 a, Float3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// Whether it lies from `low` up to, but not on, `high`.
VOXSEG_HOST_DEVICE bool is_between(Float3 at, Float3 low, Float3 high) {
  return at.x >= low.x && at.y >= low.y && at.z >= low.z && at.x < high.x && at.y < high.y &&
         at.z < high.z;
}
VOXSEG_HOST_DEVICE Site whole_part(Float3 at) {
  return {static_cast<std::int32_t>(at.x), static_cast<std::int32_t>(at.y),
          static_cast<std::int32_t>(at.z)};
}

/// An affine map in single precision: the rows of its matrix, and its translation.
struct FloatAffine {
  Float3 x;
  Float3 y;
  Float3 z;
  Float3 translation;

  template <class Affine>
  static FloatAffine of(const Affine& map) {
    return {Float3::of(map.rows[0]), Float3::of(map.rows[1]), Float3::of(map.rows[2]),
            Float3::of(map.translation)};
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE Float3 linear(Float3 direction) const {
    return {dot(x, direction), dot(y, direction), dot(z, direction)};
  }
  VOXSEG_HOST_DEVICE Float3 operator()(Float3 point) const { return linear(point) + translation; }

  [[nodiscard]] VOXSEG_HOST_DEVICE float determinant() const { return dot(x, cross(y, z)); }
  /// The direction that the matrix takes to this one, by Cramer's rule.
  [[nodiscard]] VOXSEG_HOST_DEVICE Float3 solve(Float3 image) const {
    return 1 / determinant() *
           (image.x * cross(y, z) + image.y * cross(z, x) + image.z * cross(x, y));
  }
};

/// A value between a lattice's nodes, and its gradient by the position.
struct Interpolated {
  float value;
  Float3 gradient;
};

/// The eight nodes around a point. Corner i is bit 0 further along x, bit 1 along y, bit 2 along z.
struct Corners {
  std::uint32_t first;
  std::uint32_t row;
  std::uint32_t slice;
  /// Where the point lies between the first corner, 0, and the last, 1.
  Float3 fraction;
  /// The derivative of that by the point's position. It is 0 beyond the lattice.
  Float3 slope;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t node(unsigned corner) const {
    return first + (corner & 1) + (corner >> 1 & 1) * row + (corner >> 2) * slice;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE float weight(unsigned corner) const {
    return ((corner & 1) != 0 ? fraction.x : 1 - fraction.x) *
           ((corner & 2) != 0 ? fraction.y : 1 - fraction.y) *
           ((corner & 4) != 0 ? fraction.z : 1 - fraction.z);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t nearest() const {
    return first + (fraction.x > 0.5F ? 1 : 0) + (fraction.y > 0.5F ? row : 0) +
           (fraction.z > 0.5F ? slice : 0);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE bool is_beyond() const {
    return slope.x == 0 || slope.y == 0 || slope.z == 0;
  }

  /// From a value at each corner.
  [[nodiscard]] VOXSEG_HOST_DEVICE Interpolated interpolate(const Point<8>& values) const {
    const Float3 at = fraction;
    const auto lerp = [](float from, float to, float part) { return from + part * (to - from); };
    Point<4> rises;
    Point<4> along;
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 4; ++i) {
      // NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): they are under 8.
      rises.at[i] = values.at[2 * i + 1] - values.at[2 * i];
      along.at[i] = values.at[2 * i] + at.x * rises.at[i];
      // NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
    }
    const float low = lerp(along.at[0], along.at[1], at.y);
    const float high = lerp(along.at[2], along.at[3], at.y);
    const Float3 rise{
        lerp(lerp(rises.at[0], rises.at[1], at.y), lerp(rises.at[2], rises.at[3], at.y), at.z),
        lerp(along.at[1] - along.at[0], along.at[3] - along.at[2], at.z), high - low};
    return {lerp(low, high, at.z), {slope.x * rise.x, slope.y * rise.y, slope.z * rise.z}};
  }
  /// From a value at each of the lattice's nodes.
  [[nodiscard]] VOXSEG_HOST_DEVICE Interpolated interpolate(const float* nodes) const {
    Point<8> values;
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 8; ++i) values.at[i] = nodes[node(i)];
    return interpolate(values);
  }
};

/// At least two nodes along each axis, numbered with x running fastest.
struct Lattice3 {
  Site size;
  Float3 origin;
  float spacing;
  float inverse_spacing;

  template <class Sizes, class Three>
  static Lattice3 of(const Sizes& sizes, const Three& origin, double spacing) {
    return {{static_cast<std::int32_t>(sizes[0]), static_cast<std::int32_t>(sizes[1]),
             static_cast<std::int32_t>(sizes[2])},
            Float3::of(origin),
            static_cast<float>(spacing),
            static_cast<float>(1 / spacing)};
  }

  /// The lattice with the same corners. The spacing must divide its sides.
  [[nodiscard]] Lattice3 with_spacing(double other) const {
    const auto count = [&](std::int32_t own) {
      return static_cast<std::int32_t>(std::rint((own - 1) * double{spacing} / other)) + 1;
    };
    return {{count(size.x), count(size.y), count(size.z)},
            origin,
            static_cast<float>(other),
            static_cast<float>(1 / other)};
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
  [[nodiscard]] VOXSEG_HOST_DEVICE Float3 node_position(std::uint64_t node) const {
    return position(site_of(node));
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE Float3 position(Site site) const {
    return origin + spacing * Float3::at(site);
  }

  /// A point beyond the lattice counts as the nearest one on it.
  [[nodiscard]] VOXSEG_HOST_DEVICE Corners around(Float3 point) const {
    const Float3 at = inverse_spacing * (point - origin);
    Corners corners{
        0, static_cast<std::uint32_t>(size.x), static_cast<std::uint32_t>(size.x * size.y), {}, {}};
    corners.first = node({split(at.x, size.x, corners.fraction.x, corners.slope.x),
                          split(at.y, size.y, corners.fraction.y, corners.slope.y),
                          split(at.z, size.z, corners.fraction.z, corners.slope.z)});
    return corners;
  }

  VOXSEG_HOST_DEVICE std::int32_t split(float at, std::int32_t count, float& fraction,
                                        float& slope) const {
    const float held = at_most(at_least(at, 0), static_cast<float>(count - 1));
    const auto whole = static_cast<std::int32_t>(at_most(held, static_cast<float>(count - 2)));
    fraction = held - static_cast<float>(whole);
    slope = held == at ? inverse_spacing : 0;
    return whole;
  }
};

/// The map x -> x + u(x), where u is interpolated between a vector at each node.
struct Displacement {
  Lattice3 lattice;
  const Float3* vectors;

  [[nodiscard]] VOXSEG_HOST_DEVICE Float3 at(Float3 point) const {
    const Corners corners = lattice.around(point);
    Float3 sum{};
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 8; ++i) sum = sum + corners.weight(i) * vectors[corners.node(i)];
    return sum;
  }
  VOXSEG_HOST_DEVICE Float3 operator()(Float3 point) const { return point + at(point); }

  /// The first-order expansion about a point: the Jacobian, with the point's image for translation.
  [[nodiscard]] VOXSEG_HOST_DEVICE FloatAffine linearised_at(Float3 point) const {
    const Corners corners = lattice.around(point);
    Point<8> xs;
    Point<8> ys;
    Point<8> zs;
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 8; ++i) {
      const Float3 vector = vectors[corners.node(i)];
      xs.at[i] = vector.x;
      ys.at[i] = vector.y;
      zs.at[i] = vector.z;
    }
    const Interpolated x = corners.interpolate(xs);
    const Interpolated y = corners.interpolate(ys);
    const Interpolated z = corners.interpolate(zs);
    return {Float3{1, 0, 0} + x.gradient, Float3{0, 1, 0} + y.gradient,
            Float3{0, 0, 1} + z.gradient, point + Float3{x.value, y.value, z.value}};
  }
};

}  // namespace voxseg
