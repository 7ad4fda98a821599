// Deformable registration by a displacement u on a lattice, after an affine map. Gauss-Newton steps
// raise a metric less the membrane energy (Ashburner and Friston 2005):
//
//   metric(x + u(x))  -  stiffness / 2 times the sum over samples of |grad u|^2.
//
// The stiffness is in nats a sample, as grad u has no unit. A step d solves (H + stiffness L) d =
// g - stiffness L u, where g is the metric's gradient, H the sum of its outer products, and L the
// lattice's Laplacian. A few damped Gauss-Seidel sweeps do that. The lattice is refined from coarse
// to fine, which carries large displacements far in few steps.
#pragma once

#include "core/base/bounds.hpp"
#include "core/ops/sample/sample.hpp"
#include "core/registration/metric.hpp"
#include "core/registration/transform.hpp"

namespace voxseg {

/// The box in which a registration's lattices lie. They all have the same corners.
struct LatticeBox {
  /// It covers at least these.
  Bounds bounds;
  double coarsest_spacing;

  /// The spacing must divide the coarsest.
  [[nodiscard]] Lattice3 lattice(double spacing) const;
};

class DeformableRegistration {
 public:
  /// The displacement starts as 0, on the coarsest lattice.
  DeformableRegistration(Queue& queue, const LatticeBox& box, double stiffness);

  /// The displacement goes on from where it is, on a lattice of this spacing.
  void refine(double spacing);
  /// It goes on from this one instead.
  void assign(const DisplacementField& field);

  /// The spacing of the metric's samples must divide the displacement's.
  void iterate(DenseMetric& metric, int steps);

  [[nodiscard]] const LatticeBox& box() const { return box_; }
  [[nodiscard]] const DeviceDisplacement& displacement() const { return displacement_; }
  /// A copy on the host.
  [[nodiscard]] DisplacementField field() const;

 private:
  Queue& queue_;
  LatticeBox box_;
  double stiffness_;
  DeviceDisplacement displacement_;
};

}  // namespace voxseg
