// A multi-start search for the affine map from a scan to an atlas. Each round of the schedule takes
// all candidates a few steps further on a sharper level and more samples, and keeps the best.
#pragma once

#include "core/atlas/pyramid.hpp"
#include "core/registration/atlas_likelihood.hpp"

namespace voxseg {

struct Pose {
  /// From the scan to the atlas.
  Affine affine;
  /// See `register_affines`.
  double score;
};

/// The rotations that starts are made of.
struct StartRotations {
  /// The 24 that take each axis to an axis. The first is the identity.
  static std::vector<Affine> of_axes();
  /// By 28 degrees about an axis, which is about as far as a start can be from its pose.
  static Affine tilt(std::size_t axis, double sign);
};

/// Whether the map rotates by less than 65 degrees, which is as far as a subject can lie from what
/// a scanner's header says.
bool agrees_with_axes(const Affine& affine);

/// The last round's candidates: first those that agree with the scan's axes, then the others, and
/// each with the best first. `levels` are the pyramid's, on the queue's device.
std::vector<Pose> search_poses(Queue& queue, const AtlasPyramid& atlas,
                               std::span<const DeviceMap> levels,
                               std::span<const HistogramPrior> priors,
                               const ScatteredSamples& samples, std::vector<Affine> starts,
                               std::span<const SearchRound> rounds);

/// The best of those that does not agree with the axes, or the last if all do.
const Pose& best_against_axes(std::span<const Pose> poses);

}  // namespace voxseg
