#include "core/atlas/pose_search.hpp"

#include <algorithm>

#include "core/registration/best_maps.hpp"

namespace voxseg {
namespace {

/// Whether two maps have converged to one pose: they agree within 5 units at four points that span
/// an organ.
bool is_same_pose(const Affine& a, const Affine& b) {
  constexpr double kSameDistance = 5;
  constexpr std::array<Vector3, 4> kLandmarks{
      {{60, 0, 0}, {0, 70, 0}, {0, 0, 50}, {-40, -40, -30}}};
  const Affine back = a.inverse();
  return std::ranges::all_of(kLandmarks, [&](const Vector3& point) {
    return length(b(back(point)) - point) < kSameDistance;
  });
}

/// The indices of the best `count` distinct maps that agree with the axes, then of the others.
std::vector<std::uint32_t> shortlist(std::span<const Affine> affines,
                                     std::span<const double> scores, std::size_t count) {
  std::vector<std::uint32_t> kept;
  for (const bool agrees : {true, false}) {
    const auto is_wanted = [=](const Affine& map) { return agrees_with_axes(map) == agrees; };
    keep_best_maps(affines, scores, count, is_wanted, is_same_pose, kept);
  }
  return kept;
}

}  // namespace

std::vector<Affine> StartRotations::of_axes() {
  const std::array<Vector3, 6> directions{
      {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};
  std::vector<Affine> rotations;
  for (const Vector3& x : directions) {
    for (const Vector3& y : directions) {
      if (dot(x, y) == 0) rotations.push_back({{x, y, cross(x, y)}});
    }
  }
  return rotations;
}

Affine StartRotations::tilt(std::size_t axis, double sign) {
  // A Pythagorean triple needs no library's sine, which may round otherwise on another machine.
  constexpr double kCosine = 15.0 / 17;
  constexpr double kSine = 8.0 / 17;
  const std::size_t a = (axis + 1) % 3;
  const std::size_t b = (axis + 2) % 3;
  Affine rotation;
  rotation.rows[a][a] = rotation.rows[b][b] = kCosine;
  rotation.rows[a][b] = -(rotation.rows[b][a] = sign * kSine);
  return rotation;
}

bool agrees_with_axes(const Affine& affine) {
  // The trace of a rotation is 1 + 2 cos(angle).
  constexpr double kLeastTrace = 1.85;
  return affine.rows[0][0] + affine.rows[1][1] + affine.rows[2][2] > kLeastTrace * affine.scale();
}

std::vector<Pose> search_poses(Queue& queue, const AtlasPyramid& atlas,
                               std::span<const DeviceMap> levels,
                               std::span<const HistogramPrior> priors,
                               const ScatteredSamples& samples, std::vector<Affine> starts,
                               std::span<const SearchRound> rounds) {
  std::vector<Affine> affines = std::move(starts);
  std::vector histograms(affines.size(), HistogramClasses(samples.bin_count, priors));
  std::vector<Pose> poses;
  const std::vector<ScatteredSamples> thinned =
      samples.thinned(map_items(rounds.size(), [&](std::size_t i) { return rounds[i].samples; }));
  for (auto some = thinned.begin(); const SearchRound& round : rounds) {
    const std::vector<double> scores = register_affines(
        queue, levels[round.level], *some++, affines, histograms,
        {atlas.description().schedule.affine_prior, atlas.level(round.level).spacing, round.steps});
    std::vector<HistogramClasses> kept;
    poses.clear();
    for (const std::uint32_t i : shortlist(affines, scores, round.kept)) {
      poses.push_back({affines[i], scores[i]});
      kept.push_back(std::move(histograms[i]));
    }
    histograms = std::move(kept);
    affines.resize(poses.size());
    std::ranges::transform(poses, affines.begin(), &Pose::affine);
  }
  return poses;
}

const Pose& best_against_axes(std::span<const Pose> poses) {
  return *std::find_if_not(poses.begin(), poses.end() - 1,
                           [](const Pose& pose) { return agrees_with_axes(pose.affine); });
}

}  // namespace voxseg
