#include "core/recipes/brain/head_pose.hpp"

#include <algorithm>

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md.
struct HeadPoseParameters {
  /// A start's scale is the ratio of the two calvariae's radii, within these. A small child's head
  /// needs the greater.
  double least_scale = 0.85;
  double most_scale = 1.6;
  /// A pose against the header wins if it scores so many times the best that agrees with it.
  double clearly_better = 1.02;
  /// One that agrees is certain if it scores so many times the best that does not.
  double beyond_doubt = 1.1;
};
constexpr HeadPoseParameters kHeadPose;

enum Axis : std::size_t { kPitch, kRoll, kYaw };

/// All 24 orientations get a pitch of 0 and of 28 degrees either way, as heads vary most in that.
/// The header's also gets 28 degrees of roll and of yaw, and 56 of pitch.
std::vector<Affine> head_rotations() {
  constexpr auto kTilt = StartRotations::tilt;
  std::vector<Affine> rotations;
  for (const Affine& orientation : StartRotations::of_axes()) {
    for (const Affine& pitch : {Affine{}, kTilt(kPitch, 1), kTilt(kPitch, -1)})
      rotations.push_back(pitch * orientation);
  }
  for (const double sign : {1, -1}) {
    for (const Affine& more :
         {kTilt(kRoll, sign), kTilt(kYaw, sign), kTilt(kPitch, sign) * kTilt(kPitch, sign)})
      rotations.push_back(more);
  }
  return rotations;
}

std::vector<Affine> head_starts(const AtlasPyramid& atlas, const Foreground& foreground) {
  const std::vector<Affine> rotations = head_rotations();
  const auto found = map_pieces(rotations.size(), 1, [&](Range i) {
    return calvaria_of(foreground.positions, rotations[i.begin]);
  });
  std::vector<Affine> starts;
  // The foreground may be a stripped brain, or a whole head.
  for (const Zone zone : {Zone::margin, Zone::surroundings}) {
    const Calvaria known = calvaria_of(atlas.cells_within(zone), {});
    for (std::size_t i = 0; i < rotations.size(); ++i) {
      const double scale = std::clamp(known.radius / std::max(found[i].radius, 1.0),
                                      kHeadPose.least_scale, kHeadPose.most_scale);
      starts.push_back(translated_by(known.vertex) * scaled_by(scale) *
                       translated_by(-1 * found[i].vertex) * rotations[i]);
    }
  }
  return starts;
}

}  // namespace

HeadPose find_head_pose(Queue& queue, const AtlasPyramid& atlas, std::span<const DeviceMap> levels,
                        const Foreground& foreground) {
  const std::vector<Pose> poses =
      search_poses(queue, atlas, levels, atlas.histogram_priors(), foreground.samples,
                   head_starts(atlas, foreground), atlas.description().schedule.search);
  const Pose& other = best_against_axes(poses);
  const Pose& best =
      other.score > kHeadPose.clearly_better * poses.front().score ? other : poses.front();
  const bool is_clear =
      agrees_with_axes(best.affine) && best.score > kHeadPose.beyond_doubt * other.score;
  if (is_clear) return {best.affine, PoseCertainty::clear};
  return {best.affine,
          foreground.is_featureless ? PoseCertainty::featureless : PoseCertainty::unclear};
}

}  // namespace voxseg
