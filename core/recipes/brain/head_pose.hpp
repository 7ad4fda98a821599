#pragma once

#include "core/atlas/pose_search.hpp"
#include "core/recipes/brain/foreground.hpp"

namespace voxseg {

struct HeadPose {
  /// From the scan to the atlas.
  Affine affine;
  PoseCertainty certainty;
};

/// The best affine map, from starts that put the atlas's vertex on the head's in all 24
/// orientations and with tilts. One that agrees with the scan's axes is taken unless another is
/// clearly better.
HeadPose find_head_pose(Queue& queue, const AtlasPyramid& atlas, std::span<const DeviceMap> levels,
                        const Foreground& foreground);

}  // namespace voxseg
