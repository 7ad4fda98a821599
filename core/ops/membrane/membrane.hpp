#pragma once

#include "core/ops/registration/registration.hpp"

namespace voxseg {

/// See core/registration/deformable_registration.hpp.
struct MembraneSolver {
  double stiffness;
  float damping;
  int sweeps;
};

/// One Gauss-Newton step of the displacement. See `SumAcrossRows` for the residuals.
void update_displacement(Queue& queue, const GradientField& gradients, MembraneSolver solver,
                         const DeviceDisplacement& displacement,
                         const Table<float>& residuals = {});

/// The scratch space that it takes, for a displacement and gradients on these lattices.
std::size_t update_bytes(const Lattice3& nodes, const Lattice3& points);

/// The same displacement, at the nodes of another lattice.
DeviceDisplacement resampled(Queue& queue, const DeviceDisplacement& displacement,
                             const Lattice3& onto);

}  // namespace voxseg
