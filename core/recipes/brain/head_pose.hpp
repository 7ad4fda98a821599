// The multi-start affine registration of a head. Each start aligns the tops of the two skulls.
//
// A first search takes the whole head, whose outline guides it from afar. But that outline tells
// little of the brain behind a thick skull or large sinuses. So a second search takes the cranium
// alone.
#pragma once

#include "core/atlas/pose_search.hpp"
#include "core/recipes/brain/prepared_atlas.hpp"

namespace voxseg {

struct HeadPose {
  /// From the scan to the atlas.
  Affine affine;
  PoseCertainty certainty;
};

/// The best affine map, from starts that put the top of the atlas's head on the scan's in all 24
/// orientations and with tilts. One that agrees with the scan's axes is taken unless another is
/// clearly better.
HeadPose find_head_pose(Queue& queue, const PreparedAtlas& prepared,
                        std::span<const DeviceMap> levels, const Foreground& foreground);

}  // namespace voxseg
