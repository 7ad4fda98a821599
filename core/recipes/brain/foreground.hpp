// Separates a head from its background, on voxels about 4 mm apart, and draws the samples with
// which its pose is sought.
#pragma once

#include "core/base/bounds.hpp"
#include "core/ops/scan.hpp"
#include "core/registration/atlas_likelihood.hpp"

namespace voxseg {

struct Foreground {
  /// The positions where there is something other than air, noise or nothing, and their volume.
  std::vector<Vector3> positions;
  double volume_ml = 0;
  /// Of those and their surroundings, down to the neck.
  ScatteredSamples samples = {};
  /// The indices of the voxels that count. Blank ones beyond a cut through the head do not.
  Bounds valid = {};
  /// It varies over 4 mm by little more than its noise, as no brain does.
  bool is_featureless = false;
  /// It reaches a face of the grid.
  bool is_cut = false;
};

/// `ignored` may hold nothing.
Foreground find_foreground(const Scan& scan, const Volume<Label>& ignored);

/// The upper 60 mm of a shape. A neck or a cut does not change them, as it would a centroid.
struct Calvaria {
  /// At its top, above its centre.
  Vector3 vertex;
  /// The root mean square of its horizontal distances from there.
  double radius;
};

/// Of some positions, once they are rotated.
Calvaria calvaria_of(std::span<const Vector3> positions, const Affine& rotation);

/// `counts` has, for each axis, how much is not blank in each plane across it. A side is cut where
/// the first plane that is not blank holds much, as a head's own outline starts small. Returns the
/// planes between the cuts.
Bounds between_cuts(const std::array<std::vector<std::size_t>, 3>& counts);

}  // namespace voxseg
