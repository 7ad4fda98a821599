#include "core/measure/surface/surface.hpp"

#include <limits>

#include "core/base/affine.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/measure/surface/shells.hpp"

namespace voxseg {

void check_grid_for_surfaces(const Grid& grid) {
  // Two vertices differ by at least this in one index.
  constexpr double kLeastGap = surface::kClearance * (1 - surface::kClearance) / 2;
  // Rounding moves each coordinate by up to this.
  Vector3 rounding{};
  for (std::size_t i = 0; i < 3; ++i) {
    double farthest = std::abs(grid.origin[i]);
    for (std::size_t axis = 0; axis < 3; ++axis)
      farthest += static_cast<double>(grid.extent.axes()[axis]) * std::abs(grid.steps[axis][i]);
    rounding[i] = farthest * std::numeric_limits<float>::epsilon() / 2;
  }
  for (const Vector3& row : Affine::of(grid).inverse().rows) {
    if (2 * dot({std::abs(row[0]), std::abs(row[1]), std::abs(row[2])}, rounding) < kLeastGap)
      continue;
    throw input_error(
        "its voxels are too small for their distance from the origin, as a mesh has single "
        "precision",
        "Crop it or move its origin closer, or leave out --mesh");
  }
}

Mesh surface_of(const Grid& grid, std::span<const Label> labels, Label inside,
                std::span<const float> fractions) {
  surface::Net net = surface::net_around(grid.extent, labels, inside);
  if (net.faces.size() == 0) return {};
  surface::ShellNumbers shells = number_shells(net);
  Buffer<surface::Placement> placements = place_vertices(net, fractions);
  restore_volumes(net, std::move(shells), fractions.empty() ? 0 : surface::kSlackOfFractions,
                  placements.span());

  Mesh mesh{Buffer<Mesh::Point>(net.crossings.size()), std::move(net.faces)};
  for_pieces(mesh.vertices.size(), kItemsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      const Vector3 at = grid.position(index_of(net, i, placements[i].height));
      mesh.vertices[i] = {static_cast<float>(at[0]), static_cast<float>(at[1]),
                          static_cast<float>(at[2])};
    }
  });
  if (Affine::of(grid).determinant() < 0) {
    for (Mesh::Face& face : mesh.faces) std::swap(face[1], face[2]);
  }
  return mesh;
}

}  // namespace voxseg
