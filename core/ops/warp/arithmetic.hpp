// What is done with a displacement u once it is found: it is freed of folds, inverted, and applied
// to fractions. It is trilinear between its nodes, and 0 on its lattice's faces.
#pragma once

#include "core/ops/features/arithmetic.hpp"

namespace voxseg {

/// Marks each cell, at its first node, in which x + u(x) might fold. Within a cell, each column of
/// the Jacobian is a mean of the four edges along its axis. So its determinant is a mean of the
/// edges' 64 triple products, and is at least the least of them.
struct MarkFolds : OnLattice {
  static constexpr const char* kName = "looking for folds";
  static constexpr double kSteps = 2500;
  static constexpr std::int32_t kBorder = 0;

  const Float3* vectors;
  float least_determinant;
  std::uint32_t* marks;

  /// One of the four along an axis, in cells.
  [[nodiscard]] VOXSEG_HOST_DEVICE Float3 edge(std::int32_t node, int axis, int which) const {
    const std::int32_t from =
        node + (which & 1) * stride((axis + 1) % 3) + (which >> 1) * stride((axis + 2) % 3);
    return Float3::at(face_offset(2 * axis)) +
           lattice.inverse_spacing * (vectors[from + stride(axis)] - vectors[from]);
  }

  VOXSEG_HOST_DEVICE void operator()(Site /*site*/, std::int32_t node) const {
    float least = least_determinant;
    VOXSEG_UNROLL
    for (int pair = 0; pair < 16; ++pair) {
      const Float3 normal = cross(edge(node, 0, pair % 4), edge(node, 1, pair / 4));
      VOXSEG_UNROLL
      for (int k = 0; k < 4; ++k) least = at_most(dot(normal, edge(node, 2, k)), least);
    }
    marks[node] = least < least_determinant ? 1 : 0;
  }
};

struct CountMarks : Tallying {
  static constexpr const char* kName = "counting folds";

  const std::uint32_t* marks;

  [[nodiscard]] static Cost cost() { return {400, 0}; }

  template <class Tally>
  VOXSEG_HOST_DEVICE void operator()(std::uint64_t node, const Tally& tally) const {
    tally(0, marks[node]);
  }
};

/// The corners of marked cells move half-way to the mean of their neighbours. All vectors are then
/// multiplied by `kept`.
struct RelaxFolds : OnLattice {
  static constexpr const char* kName = "smoothing folds";
  static constexpr double kSteps = 1000;

  const Float3* vectors;
  const std::uint32_t* marks;
  float kept;
  Float3* relaxed;

  VOXSEG_HOST_DEVICE void operator()(Site /*site*/, std::int32_t node) const {
    std::uint32_t is_marked = 0;
    VOXSEG_UNROLL
    for (int cell = 0; cell < 8; ++cell)
      is_marked |= marks[node - (cell & 1) - (cell >> 1 & 1) * stride(1) - (cell >> 2) * stride(2)];
    Float3 vector = vectors[node];
    if (is_marked != 0) {
      Float3 sum{};
      for (int axis = 0; axis < 3; ++axis)
        sum = sum + vectors[node - stride(axis)] + vectors[node + stride(axis)];
      vector = 0.5F * (vector + 1.0F / kFaces * sum);
    }
    relaxed[node] = kept * vector;
  }
};

/// The displacement v for which y + v(y) undoes x + u(x), by Newton's method.
struct InvertField : OnLattice {
  static constexpr const char* kName = "inverting a displacement";
  static constexpr int kMostIterations = 24;
  static constexpr double kSteps = 700 * kMostIterations;
  /// In cells of u. The Jacobian jumps at their faces, so a long step could go round in a circle.
  static constexpr float kLongestStep = 0.75F;
  static constexpr float kTolerance = 0.003F;

  Displacement given;
  Float3* inverse;

  VOXSEG_HOST_DEVICE void operator()(Site site, std::int32_t node) const {
    const Float3 target = lattice.position(site);
    const float cell = given.lattice.spacing;
    Float3 x = target - given.at(target);
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      const FloatAffine near = given.linearised_at(x);
      const Float3 miss = target - near.translation;
      if (dot(miss, miss) < kTolerance * kTolerance * cell * cell) break;
      const Float3 step = near.solve(miss);
      // The later steps are damped, which ends any such circle.
      const float most = iteration < kMostIterations / 3 ? 1 : 0.5F;
      x = x + at_most(kLongestStep * cell / sqrtf(dot(step, step)), most) * step;
    }
    inverse[node] = x - target;
  }
};

/// Adds to each voxel of a new grid the volume of each class that a slab has in the voxel's image,
/// as a proportion of its own volume: the mean fraction there, times the Jacobian's determinant.
/// An item is such a voxel. It must lie within one of the displacement's cells.
struct ModulateFractions : OverItems {
  static constexpr const char* kName = "modulating the fractions";
  static constexpr unsigned kClasses = 3;
  /// The sums are whole numbers of this unit, so that slabs cannot change them.
  static constexpr float kUnit = 0x1p-16F;

  Lattice3 onto;
  Displacement displacement;
  /// From there to the indices of the fractions, which have this size.
  FloatAffine to_voxels;
  Site size;
  /// The determinant of that map in millimetres.
  float affine_determinant;
  const float* fractions;
  /// A volume for each class.
  std::uint32_t* sums;

  [[nodiscard]] static Cost cost() { return {6000, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t voxel) const {
    const FloatAffine near = displacement.linearised_at(onto.node_position(voxel));
    const Float3 centre = to_voxels(near.translation);
    const auto side = [&](Float3 along) { return to_voxels.linear(near.linear(along)); };
    const Float3 x = side({onto.spacing, 0, 0});
    const Float3 y = side({0, onto.spacing, 0});
    const Float3 z = side({0, 0, onto.spacing});
    constexpr float kMostDeterminant = 400;
    const float scale =
        at_most(affine_determinant * near.determinant(), kMostDeterminant) / kCellSamples / kUnit;
    for (unsigned sample = 0; sample < kCellSamples; ++sample) {
      const Float3 offset = sample_offset(sample);
      const Site at = nearest_site(centre + offset.x * x + offset.y * y + offset.z * z, size);
      const Site own{at.x - patch.corner.x, at.y - patch.corner.y, at.z - patch.corner.z};
      if (patch.label(own) == kOutside) continue;
      VOXSEG_UNROLL
      for (unsigned k = 0; k < kClasses; ++k)
        sums[k * items + voxel] +=
            rounded_product(fractions[k * patch.plane + patch.index(own)], scale);
    }
  }
};

}  // namespace voxseg
