#include "core/registration/deformable_registration.hpp"

#include <algorithm>
#include <cmath>

#include "core/ops/membrane/membrane.hpp"

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md.
struct SolverParameters {
  /// Levenberg's damping, as a proportion of the coupling between two nodes.
  float damping = 0.01F;
  /// The Gauss-Seidel sweeps of one step.
  int sweeps = 6;
};
constexpr SolverParameters kSolver;

}  // namespace

Lattice3 LatticeBox::lattice(double spacing) const {
  Vector3 sizes{};
  Vector3 origin{};
  for (std::size_t i = 0; i < 3; ++i) {
    const double side = coarsest_spacing * std::ceil(bounds.sides()[i] / coarsest_spacing);
    origin[i] = (bounds.low[i] + bounds.high[i] - side) / 2;
    sizes[i] = std::rint(side / spacing) + 1;
  }
  return Lattice3::of(sizes, origin, spacing);
}

DeformableRegistration::DeformableRegistration(Queue& queue, const LatticeBox& box,
                                               double stiffness)
    : queue_(queue), box_(box), stiffness_(stiffness) {
  const Lattice3 lattice = box.lattice(box.coarsest_spacing);
  displacement_ = {lattice, queue.make_table<Float3>(lattice.nodes())};
}

void DeformableRegistration::refine(double spacing) {
  if (static_cast<float>(spacing) == displacement_.lattice.spacing) return;
  displacement_ = resampled(queue_, displacement_, box_.lattice(spacing));
}

void DeformableRegistration::assign(const DisplacementField& field) {
  displacement_ = {field.lattice, queue_.copy_of<Float3>(field.vectors)};
}

void DeformableRegistration::iterate(DenseMetric& metric, int steps) {
  for (int step = 0; step < steps; ++step) {
    const GradientField& gradients = metric.evaluate(displacement_);
    update_displacement(queue_, gradients, {stiffness_, kSolver.damping, kSolver.sweeps},
                        displacement_, metric.residuals());
  }
}

DisplacementField DeformableRegistration::field() const {
  return {displacement_.lattice, queue_.read(displacement_.vectors)};
}

}  // namespace voxseg
