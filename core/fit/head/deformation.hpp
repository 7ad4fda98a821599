// The deformable registration: a displacement in the atlas's space, after the affine map.
#pragma once

#include "core/base/affine.hpp"
#include "core/fit/head/histograms.hpp"
#include "core/fit/head/levels.hpp"
#include "core/ops/registration/registration.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {

/// Every lattice of a registration has its corners on this one's.
constexpr double kCoarsestNodeMm = 24;

/// Over at least these bounds, with a spacing that divides kCoarsestNodeMm.
Lattice3 lattice_over(const Bounds& bounds, double spacing);

/// Some nodes of a lattice in the atlas's space, and the voxel that is nearest to each.
struct SampledLattice {
  Lattice3 lattice;
  std::vector<std::uint32_t> nodes;
  VoxelList voxels;
};

/// Of the nodes that are `wanted`, those whose voxel's indices are within `seen`.
SampledLattice sample_lattice(const Lattice3& lattice, const Grid& grid, const Affine& affine,
                              const Bounds& seen,
                              const std::function<bool(const Vector3&)>& wanted);

/// A displacement on the host.
struct Shifts {
  Lattice3 lattice;
  std::vector<Float3> values;

  [[nodiscard]] Displacement view() const { return {lattice, values.data()}; }
};

class Deformation {
 public:
  /// It starts as none.
  Deformation(Queue& queue, const Bounds& bounds, std::size_t bins);

  /// From now on, the samples lie at these nodes.
  void take_points(const SampledLattice& points);
  /// One for each of those, or kNoBin.
  void take_bins(std::span<const std::uint8_t> bins);
  /// The displacement goes on from where it is, on a finer lattice.
  void refine(double spacing);

  /// An E-step and an M-step for the histograms. See `Histograms::likelihoods`.
  void weigh(const HeldAtlas& atlas, double kinship);
  /// That, and a step of the displacement, so many times.
  void deform(const HeldAtlas& atlas, double kinship, double stiffness, int steps);
  /// The histograms that the atlas's priors give, without the samples' own say.
  [[nodiscard]] Histograms by_priors(const HeldAtlas& atlas) const;

  /// For each of the points: the kind that had most of it in the last E-step, or kNoBin.
  [[nodiscard]] std::vector<std::uint8_t> best_kinds() const;
  [[nodiscard]] const Histograms& histograms() const { return histograms_; }
  [[nodiscard]] const HeldDisplacement& displacement() const { return displacement_; }
  [[nodiscard]] Shifts shifts() const;

 private:
  Queue& queue_;
  Bounds bounds_;
  Histograms histograms_;
  HeldDisplacement displacement_;
  PulledPoints points_;
  std::vector<std::uint32_t> nodes_;
};

}  // namespace voxseg
