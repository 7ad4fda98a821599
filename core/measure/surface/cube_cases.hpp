// The 256 cases of marching cubes (Lorensen and Cline 1987), derived from one rule for a cube's
// faces: corners that are inside are joined only along edges. Two cubes thus agree on the face that
// they share, and as no diagonal lies in a face, each side of a triangle has exactly one other.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace voxseg::surface {

/// A corner's bits are its x, y and z. An edge is numbered by its lower corner and its axis.
constexpr unsigned cube_edge(unsigned corner, unsigned axis) {
  return 3 * corner + axis;
}
constexpr unsigned kCubeEdgeNumbers = cube_edge(8, 0);

/// Where the next vertex lies in a square of the lattice: on the opposite edge, or on one that
/// meets this one's lower or upper end, and leads away from it or towards it.
enum class Turn : std::uint8_t {
  opposite = 0b000,
  lower_away = 0b001,
  lower_towards = 0b011,
  upper_away = 0b101,
  upper_towards = 0b111
};
constexpr unsigned kMeetsBit = 0;
constexpr unsigned kTowardsBit = 1;
constexpr unsigned kUpperBit = 2;

/// A polygon cuts off whole 48ths of a voxel, and its 3 to 7 sides share them.
constexpr int kDeficitsPerVoxel = 48 * 420;

/// A side of a polygon, which crosses one of the cube's faces.
struct Segment {
  std::uint8_t from;
  std::uint8_t to;
  /// Which of the four squares around `from` it crosses. 0 and 1 lie in one plane, as do 2 and 3.
  std::uint8_t square;
  Turn turn;
  /// Its share of the voxels' volume that the polygon cuts off, with each vertex half-way.
  std::int16_t deficit;
};

struct CubeCase {
  std::vector<Segment> segments;
  std::vector<std::array<std::uint8_t, 3>> triangles;
};

/// By the set of corners that are inside.
const std::array<CubeCase, 256>& cube_cases();

}  // namespace voxseg::surface
