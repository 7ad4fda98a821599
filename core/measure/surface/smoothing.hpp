// Smooths a surface by sliding its vertices along their edges, as in the shrouds of Nielson, Graf,
// Holmes, Huang and Phielipp (2003). Two contours cross at a vertex, and give the surface as a
// height h along its edge. A pressure p, in units of curvature, keeps it from shrinking. With A the
// vertex's area across the edge, and s its sagitta on a sphere of curvature 1, a step is
//
//   p += mu (its neighbours' mean of p - p)
//   h += lambda (the height of its neighbours' chords + s p - h)
//   p -= kappa A (the change in h)
//
// So volume only moves along the surface, as in surface diffusion (Mullins 1957): planes and
// spheres stay, and thin things keep their girth. All is in voxels, as are the steps to be removed.
#pragma once

#include "core/measure/surface/net.hpp"

namespace voxseg::surface {

/// The part of the labels' volume by which a surface may differ from it to follow the fractions.
/// With the tolerance of the shells, that stays under 2 %.
constexpr double kSlackOfFractions = 0.015;

/// Of a vertex.
struct Placement {
  /// Its place on its edge, from 0 at the lower end to 1.
  float height;
  /// The change in that when the surface moves outward by a voxel. It is 0 on a cap.
  float gain;
};

/// `fractions` is the class's volume of them, or empty. It takes the net's links and deficits.
Buffer<Placement> place_vertices(Net& net, std::span<const float> fractions);

inline float on_edge(float height) {
  return std::min(std::max(height, kClearance), 1 - kClearance);
}

}  // namespace voxseg::surface
