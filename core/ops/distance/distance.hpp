// The exact Euclidean distance transform, in time proportional to the voxels. The grid's axes are
// taken to be at right angles.
#pragma once

#include "core/ops/distance/arithmetic.hpp"
#include "core/ops/region/region.hpp"

namespace voxseg {

/// A grid's spacing in units of its least, so that squared distances between cubes are whole
/// numbers, which floats hold exactly.
struct VoxelSteps {
  explicit VoxelSteps(const Grid& grid);

  double unit_mm = HUGE_VAL;
  /// 0 along an axis of one voxel.
  Vector3 along{};
};

/// Gives each voxel the height and the tag of the paraboloid that is lowest there, or kNone if that
/// height is not below `ceiling`.
void take_lower_envelope(const Scan& scan, const Volume<Parabola>& parabolas,
                         float ceiling = Parabola::kNone);

/// The millimetres from each voxel's centre to the nearest in the region; infinite if it is empty.
Volume<float> distances_to(const Region& region);

/// What that holds while it runs, with its result.
constexpr std::size_t kDistanceVoxelBytes = sizeof(Parabola) + sizeof(float);

}  // namespace voxseg
