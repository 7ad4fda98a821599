// A first look at a scan, on a lattice of voxels about 4 mm apart.
#pragma once

#include "core/fit/head/alignment.hpp"
#include "core/fit/head/levels.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

struct Overview {
  /// The places where there is something other than air, noise or nothing.
  std::vector<Vector3> solid;
  double solid_ml = 0;
  /// Those and their surroundings.
  ScatteredPoints points = {};
  /// The indices of the voxels that count. Blank ones beyond a cut through the head do not.
  Bounds seen = {};
  /// Samples in the first channel below this, less its zero, are as dark as air.
  float dark = 0;
  /// What is solid varies over 4 mm by little more than its noise, as no brain does.
  bool is_featureless = false;
  /// It reaches a face of the grid.
  bool is_cut = false;
};

/// `ignored` may hold nothing.
Overview look_over(const Scan& scan, const Volume<Label>& ignored);

/// The upper part of a shape. Necks and cuts leave it as it is.
struct Crown {
  /// Over the part's centre, at its top.
  Vector3 top;
  double radius;
};

/// Of some places, once they are turned.
Crown crown_of(std::span<const Vector3> places, const Affine& turn);

/// `counts` has, for each axis, how much is not blank in each plane across it. A side is cut where
/// the first plane that is not blank holds much: a head's own outline starts small. Returns the
/// planes between the cuts.
Bounds between_cuts(const std::array<std::vector<std::size_t>, 3>& counts);

}  // namespace voxseg
