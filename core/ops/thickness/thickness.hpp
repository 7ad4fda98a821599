// Local thickness (Hildebrand and Rüegsegger 1997): the diameter of the largest ball that holds a
// voxel and lies within its class,
//
//   thickness(x) = 2 max { r(c) : |x - c| < r(c) },  where r is the class's distance transform.
//
// Painting each ball would take r^3 steps. Instead the balls of the distance ridge are sorted into
// bands of radii, and the reverse distance transform (Saito and Toriwaki 1994) finds a band's union
// in linear time. A voxel takes the diameter of the band's ball with the greatest r^2 - |x - c|^2,
// which may not be the band's largest. On a GPU, the time grows as the voxels times the logarithm
// of the largest radius.
#pragma once

#include "core/ops/scan.hpp"
#include "core/ops/thickness/arithmetic.hpp"

namespace voxseg {

struct LocalThickness {
  /// In millimetres. It is 0 where there is no class, or if one fills the grid, whose faces bound
  /// nothing.
  Volume<float> map;
  /// No voxel has more.
  double bound_mm = 0;
};

/// A GPU passes over the whole grid for each band. The CPU need not, and gets the same bits.
enum class Covering { fastest, whole_grid };

/// Of the classes that have these values in `indices`. There must be one.
LocalThickness local_thickness(const Scan& scan, const Volume<Label>& indices,
                               std::span<const Label> classes,
                               Covering covering = Covering::fastest);

/// What that holds while it runs, with its result.
constexpr std::size_t kThicknessVoxelBytes =
    sizeof(Parabola) + sizeof(InscribedBall) + sizeof(float);

}  // namespace voxseg
