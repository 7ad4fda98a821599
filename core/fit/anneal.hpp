#pragma once

#include <cstdint>
#include <vector>

#include "core/backend.hpp"
#include "core/fit/mixture.hpp"
#include "core/fit/options.hpp"
#include "core/fit/outcome.hpp"

namespace voxseg {

/// A neighbour's weight is the distance to the nearest neighbour over the distance to it.
NeighbourWeights neighbour_weights(const Grid& grid, int neighbors);

/// The options' own beta, else the default times a factor that grows with the noise.
double suited_beta(const SegmentOptions& options, const Mixture& mixture);

/// Sets what is unset.
MrfOptions with_defaults(MrfOptions options);

/// The rule of the first sweep.
SweepRule first_sweep_rule(const Grid& grid, const MrfOptions& options);

/// Each voxel is certain of its label.
Buffer<Belief> beliefs_in(std::span<const Label> labels, std::size_t classes);

struct SweepRecord {
  double temperature;
  /// The share of the voxels inside.
  double changed;
  /// In nats, after the sweep and under its classes.
  double energy;
};

struct Annealing {
  Outcome outcome;
  std::vector<SweepRecord> sweeps;
};

/// Sweeps until the labels of `voxels`, which `backend` holds, have settled, and collects them.
/// Unless the model is to be kept, the classes are estimated again after each sweep.
Annealing anneal(Device& device, std::unique_ptr<Backend> backend, Voxels voxels, const Grid& grid,
                 Mixture& mixture, const SegmentOptions& options);

}  // namespace voxseg
