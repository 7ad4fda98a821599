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
  /// A thick skull or scalp leaves a brain smaller than its head suggests, by about this factor.
  double thick_skull = 1.12;
  /// The search on the cranium alone.
  std::array<SearchRound, 2> cranium_rounds{{{2, 3000, 12, 2}, {1, 12000, 10, 1}}};
};
constexpr HeadPoseParameters kHeadPose;

enum Axis : std::size_t { kPitch, kRoll, kYaw };

/// A pitch of 0 and of 28 degrees either way, as heads vary most in that.
std::array<Affine, 3> pitches() {
  return {Affine{}, StartRotations::tilt(kPitch, 1), StartRotations::tilt(kPitch, -1)};
}

/// All 24 orientations get those pitches.
/// The header's also gets 28 degrees of roll and of yaw, and 56 of pitch.
std::vector<Affine> head_rotations() {
  constexpr auto kTilt = StartRotations::tilt;
  std::vector<Affine> rotations;
  for (const Affine& orientation : StartRotations::of_axes()) {
    for (const Affine& pitch : pitches()) rotations.push_back(pitch * orientation);
  }
  for (const double sign : {1, -1}) {
    for (const Affine& more :
         {kTilt(kRoll, sign), kTilt(kYaw, sign), kTilt(kPitch, sign) * kTilt(kPitch, sign)})
      rotations.push_back(more);
  }
  return rotations;
}

std::vector<Affine> head_starts(const PreparedAtlas& atlas, const Foreground& foreground) {
  const std::vector<Affine> rotations = head_rotations();
  const auto found = map_pieces(rotations.size(), 1, [&](Range i) {
    return calvaria_of(foreground.positions, rotations[i.begin]);
  });
  std::vector<Affine> starts;
  // The foreground may be a stripped brain, or a whole head.
  for (const Calvaria& known : atlas.calvariae) {
    for (std::size_t i = 0; i < rotations.size(); ++i) {
      const double scale = std::clamp(known.radius / std::max(found[i].radius, 1.0),
                                      kHeadPose.least_scale, kHeadPose.most_scale);
      starts.push_back(translated_by(known.vertex) * scaled_by(scale) *
                       translated_by(-1 * found[i].vertex) * rotations[i]);
    }
  }
  return starts;
}

/// Searches again around these poses, with only the samples that they put in or near the cranium.
std::vector<Pose> search_on_cranium(Queue& queue, const AtlasPyramid& atlas,
                                    std::span<const DeviceMap> levels,
                                    const ScatteredSamples& samples, std::span<const Pose> poses) {
  const MarkedCells near_organ = atlas.near_organ();
  std::vector<FloatAffine> maps;
  for (const Pose& pose : poses) maps.push_back(FloatAffine::of(pose.affine));
  const auto near = items_where(samples.bins.size(), [&](std::size_t i) {
    return std::ranges::any_of(
        maps, [&](const FloatAffine& map) { return near_organ.holds(map(samples.positions[i])); });
  });
  if (near.empty()) return {poses.begin(), poses.end()};
  std::vector<Affine> starts;
  for (const Pose& pose : poses) {
    for (const Affine& pitch : pitches()) {
      for (const double scale : {1.0, kHeadPose.thick_skull})
        starts.push_back(scaled_by(scale) * pitch * pose.affine);
    }
  }
  return search_poses(
      queue, atlas, levels, atlas.histogram_priors(),
      {items_at(samples.positions, near), items_at(samples.bins, near), samples.bin_count}, starts,
      kHeadPose.cranium_rounds);
}

/// Whether the first pose agrees with the header, and no other comes near it.
bool is_clear(std::span<const Pose> poses) {
  return agrees_with_axes(poses.front().affine) &&
         poses.front().score > kHeadPose.beyond_doubt * best_against_axes(poses).score;
}

}  // namespace

HeadPose find_head_pose(Queue& queue, const PreparedAtlas& prepared,
                        std::span<const DeviceMap> levels, const Foreground& foreground) {
  const AtlasPyramid& atlas = prepared.pyramid;
  const std::vector<Pose> of_head =
      search_poses(queue, atlas, levels, atlas.histogram_priors(), foreground.samples,
                   head_starts(prepared, foreground), atlas.description().schedule.search);
  std::vector<Pose> candidates{of_head.front()};
  if (!is_clear(of_head)) candidates.push_back(best_against_axes(of_head));
  const std::vector<Pose> poses =
      search_on_cranium(queue, atlas, levels, foreground.samples, candidates);
  if (is_clear(of_head) || is_clear(poses)) return {poses.front().affine, PoseCertainty::clear};
  const Pose& other = best_against_axes(poses);
  const Pose& best =
      other.score > kHeadPose.clearly_better * poses.front().score ? other : poses.front();
  return {best.affine,
          foreground.is_featureless ? PoseCertainty::featureless : PoseCertainty::unclear};
}

}  // namespace voxseg
