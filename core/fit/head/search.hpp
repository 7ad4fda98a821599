#pragma once

#include "core/fit/head/overview.hpp"

namespace voxseg {

/// The levels of an atlas, on a queue's processor.
using HeldLevels = std::vector<HeldAtlas>;
HeldLevels hold_levels(Queue& queue, const AtlasLevels& atlas);

struct FoundPose {
  Affine affine;
  /// It agrees with the scan's axes, and no other way up comes near.
  bool is_clear;
};

/// The best affine map from the scan to the atlas, from starts in all 24 ways up. One that agrees
/// with the scan's own axes is taken unless another is clearly better.
FoundPose search_pose(Queue& queue, const AtlasLevels& atlas, const HeldLevels& held,
                      const Overview& overview);

/// Whether it turns the head by less than a scanner's table allows.
bool agrees_with_axes(const Affine& affine);

}  // namespace voxseg
