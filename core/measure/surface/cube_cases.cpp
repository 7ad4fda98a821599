#include "core/measure/surface/cube_cases.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "core/base/grid.hpp"

namespace voxseg::surface {
namespace {

/// From the cube's centre to the edge's middle.
Vector3 middle_of(unsigned edge) {
  Vector3 middle{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (axis != edge % 3) middle[axis] = (edge / 3 >> axis & 1) != 0 ? 0.5 : -0.5;
  }
  return middle;
}

/// The centre of the face that two edges share, or else 0.
Vector3 shared_face(unsigned a, unsigned b) {
  Vector3 centre = middle_of(a);
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (centre[axis] != middle_of(b)[axis]) centre[axis] = 0;
  }
  return centre;
}

/// For each edge that the surface crosses, the next one of its polygon.
std::array<unsigned, kCubeEdgeNumbers> successors(unsigned inside) {
  std::array<unsigned, kCubeEdgeNumbers> next{};
  next.fill(kCubeEdgeNumbers);
  for (unsigned face = 0; face < 6; ++face) {
    const unsigned base = face % 2 << face / 2;
    unsigned u = 1U << (face / 2 + 1) % 3;
    unsigned v = 1U << (face / 2 + 2) % 3;
    if (base == 0) std::swap(u, v);
    // They run anticlockwise as seen from outside the cube.
    const std::array corners{base, base | u, base | u | v, base | v};
    const auto is_inside = [&](unsigned i) { return (inside >> corners[i % 4] & 1) != 0; };
    const auto edge_after = [&](unsigned i) {
      const unsigned a = corners[i % 4];
      const unsigned b = corners[(i + 1) % 4];
      return cube_edge(a & b, (a ^ b) / 2);
    };
    for (unsigned entry = 0; entry < 4; ++entry) {
      if (is_inside(entry) || !is_inside(entry + 1)) continue;
      unsigned last = entry + 1;
      while (is_inside(last + 1)) ++last;
      next[edge_after(entry)] = edge_after(last);
    }
  }
  return next;
}

struct Triangulation {
  double diagonals = 0;
  std::vector<std::array<std::uint8_t, 3>> triangles;
};

/// That with the shortest diagonals, of which none lies in a face.
// NOLINTNEXTLINE(misc-no-recursion): a polygon has seven vertices at most.
Triangulation triangulated(std::span<const std::uint8_t> polygon) {
  if (polygon.size() < 3) return {};
  Triangulation best{std::numeric_limits<double>::infinity(), {}};
  for (std::size_t apex = 1; apex + 1 < polygon.size(); ++apex) {
    Triangulation own{0, {{polygon.front(), polygon[apex], polygon.back()}}};
    for (const auto part : {polygon.first(apex + 1), polygon.subspan(apex)}) {
      if (part.size() < 3) continue;
      const Triangulation rest = triangulated(part);
      own.diagonals +=
          shared_face(part.front(), part.back()) == Vector3{}
              ? rest.diagonals + length(middle_of(part.front()) - middle_of(part.back()))
              : std::numeric_limits<double>::infinity();
      own.triangles.insert(own.triangles.end(), rest.triangles.begin(), rest.triangles.end());
    }
    if (own.diagonals < best.diagonals) best = own;
  }
  return best;
}

Segment segment_between(std::uint8_t from, std::uint8_t to, double deficit) {
  const unsigned axis = from % 3;
  const bool is_in_first_plane = shared_face(from, to)[(axis + 1) % 3] == 0;
  const bool is_ahead = middle_of(from)[(axis + (is_in_first_plane ? 1 : 2)) % 3] < 0;
  const Turn lower = is_ahead ? Turn::lower_away : Turn::lower_towards;
  const Turn upper = is_ahead ? Turn::upper_away : Turn::upper_towards;
  const Turn turn = middle_of(to)[axis] < 0 ? lower : upper;
  return {from, to, static_cast<std::uint8_t>((is_in_first_plane ? 0 : 2) + (is_ahead ? 1 : 0)),
          to % 3 == axis ? Turn::opposite : turn,
          static_cast<std::int16_t>(std::lround(deficit * kDeficitsPerVoxel))};
}

void add_polygon(std::span<const std::uint8_t> polygon, CubeCase& own) {
  const auto after = [&](std::size_t i) { return polygon[(i + 1) % polygon.size()]; };
  // The voxels' faces pass through the cube's centre, so cones from there fill the space between
  // them and the polygon.
  const auto cone = [](unsigned a, unsigned b, const Vector3& c) {
    return dot(cross(middle_of(a), middle_of(b)), c) / 6;
  };
  double deficit = 0;
  for (const auto& triangle : triangulated(polygon).triangles) {
    own.triangles.push_back(triangle);
    deficit -= cone(triangle[0], triangle[1], middle_of(triangle[2]));
  }
  for (std::size_t i = 0; i < polygon.size(); ++i)
    deficit += cone(polygon[i], after(i), shared_face(polygon[i], after(i)));
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    own.segments.push_back(
        segment_between(polygon[i], after(i), deficit / static_cast<double>(polygon.size())));
  }
}

std::array<CubeCase, 256> all_cases() {
  std::array<CubeCase, 256> cases;
  for (unsigned inside = 0; inside < cases.size(); ++inside) {
    auto next = successors(inside);
    for (unsigned first = 0; first < kCubeEdgeNumbers; ++first) {
      std::vector<std::uint8_t> polygon;
      for (unsigned edge = first; next[edge] != kCubeEdgeNumbers;
           edge = std::exchange(next[edge], kCubeEdgeNumbers))
        polygon.push_back(static_cast<std::uint8_t>(edge));
      add_polygon(polygon, cases[inside]);
    }
  }
  return cases;
}

}  // namespace

const std::array<CubeCase, 256>& cube_cases() {
  static const std::array<CubeCase, 256> cases = all_cases();
  return cases;
}

}  // namespace voxseg::surface
