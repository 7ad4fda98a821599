// Separates a head from its background, and draws the samples with which its pose is sought.
//
// At nodes about 4 mm apart, it thresholds the local mean and the local deviation over that mean. A
// 3 x 3 x 3 majority filter then gives the foreground.
#pragma once

#include "core/atlas/subgrid.hpp"
#include "core/ops/local_means/local_means.hpp"
#include "core/registration/atlas_likelihood.hpp"

namespace voxseg {

struct Foreground {
  /// Some of the positions where there is something other than air, noise or nothing, and the
  /// volume of all.
  std::vector<Vector3> positions;
  double volume_ml = 0;
  /// Binned samples of the foreground and of a margin around it, above the neck.
  ScatteredSamples samples = {};
  /// The indices of the voxels that count. Where the head is truncated, the blank ones beyond do
  /// not.
  Bounds valid = {};
  /// It varies over 4 mm by little more than its noise, as no brain does.
  bool is_featureless = false;
  /// Its noise is so strong that it hides much of the anatomy.
  bool is_noisy = false;
  /// It reaches a face of the grid.
  bool is_cut = false;
};

/// What the foreground is found from. It is on the host.
struct SubgridMeans {
  /// `ignored` marks the voxels to leave out, and is empty if there are none.
  SubgridMeans(const Scan& scan, const Volume<Label>& ignored);

  [[nodiscard]] bool is_ignored(std::size_t node) const {
    return !marks.empty() && marks[node] != kOutside;
  }

  Subgrid subgrid;
  LocalMeans local;
  /// Those of `ignored` at the nodes.
  std::vector<Label> marks;
};

Foreground find_foreground(const SubgridMeans& sampled);

/// The upper 60 mm of a shape. A neck or a cut does not change them, as it would a centroid.
struct Calvaria {
  /// The top of the head, above its centre.
  Vector3 vertex;
  /// The root mean square of its horizontal distances from there.
  double radius;
};

/// That of the shape which has these positions, after the rotation.
Calvaria calvaria_of(std::span<const Vector3> positions, const Affine& rotation);

/// `counts` has, for each axis, the voxels that are not blank in each plane across it. A side is
/// truncated if its first such plane is already large, as a head's own outline starts small.
/// Returns the planes between the truncated sides.
Bounds between_cuts(const std::array<std::vector<std::size_t>, 3>& counts);

}  // namespace voxseg
