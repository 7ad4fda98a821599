// Finds where an organ lies in a scan, about which nothing is known but its atlas.
#pragma once

#include "core/atlas/pose_search.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// The start itself, with tilts about each axis, and in the 23 other orientations.
std::vector<Affine> rotated_starts(const Affine& start);

struct OrganPose : Pose {
  /// It is clear if it agrees with the header, and no pose that does not is nearly as good.
  PoseCertainty certainty;
};

/// Among poses that are about as good, the one that is nearest to the header's. An organ may be so
/// symmetric that noise would decide otherwise.
OrganPose choose_pose(std::span<const Pose> poses);

/// Why a grid from `in_atlas_units` cannot show the organ, as when its voxel size is in another
/// unit.
std::optional<std::string> why_other_scale(const Grid& grid);

/// The arguments of `search_poses`.
struct OrganSearch {
  ScatteredSamples samples;
  /// If the scan shows a body in air that is larger than the organ, its samples alone.
  std::optional<ScatteredSamples> body;
  std::vector<Affine> starts;
  std::vector<SearchRound> rounds;
  /// See `Binning`. They suit the fit's bins too.
  std::vector<float> tolerances;
  /// What stands out from the air is not too large to be the organ itself.
  bool may_be_bare = true;
};

/// The scan's grid is from `in_atlas_units`. The search covers half an organ's length around where
/// the organ is expected: on a plain background, at the centroid of what stands out, and otherwise
/// where the atlas's maps had it. A blank scan gives none.
std::optional<OrganSearch> plan_search(const Scan& scan, const Volume<Label>& ignored,
                                       const AtlasPyramid& atlas);

}  // namespace voxseg
