#pragma once

#include <cstdint>
#include <vector>

#include "core/fit/mixture.hpp"
#include "core/fit/options.hpp"
#include "core/fit/outcome.hpp"
#include "core/ops/sweep/sweep.hpp"

namespace voxseg {

/// A neighbour's weight is the distance to the nearest neighbour over the distance to it.
NeighbourWeights neighbour_weights(const Grid& grid, int neighbors);

/// The options' own beta, else the default times a factor that grows with the noise.
double suited_beta(const MrfOptions& options, const Mixture& mixture, bool is_denoised);

/// Sets what is unset.
MrfOptions with_defaults(MrfOptions options);

/// The rule of the first sweep.
SweepRule first_sweep_rule(const Grid& grid, const MrfOptions& options);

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

/// Sweeps until the labels have settled. Unless they are kept, the classes are estimated again
/// after each sweep. For `on_sweep`, see SegmentOptions.
Annealing anneal(VoxelPasses& voxels, Mixture& mixture, const MrfOptions& options,
                 bool keeps_classes, const std::function<void(int, int)>& on_sweep);

}  // namespace voxseg
