// A Potts model as the prior on the labels (Geman and Geman 1984). The optimisers lower the energy
//
//   sum over voxels of  (x - m)' inverse(C) (x - m) / 2 + log det(C) / 2
//   + beta times the sum over unequal neighbours of (least spacing / their distance)
//
// in nats, where m and C are the mean and the covariance of the voxel's class. They are simulated
// annealing with Metropolis or Gibbs updates, modified Metropolis dynamics (Kato, Zerubia and
// Berthod 1992), iterated conditional modes (Besag 1986) and mean field.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/model/mixture.hpp"
#include "core/model/options.hpp"
#include "core/model/stage_log.hpp"
#include "core/ops/sweep/sweep.hpp"

namespace voxseg {

/// A neighbour's weight is the distance to the nearest neighbour over the distance to it.
NeighbourWeights neighbour_weights(const Grid& grid, int neighbors);

/// The options' own beta, else the default times a factor that grows with the noise.
double suited_beta(const MrfOptions& options, const Mixture& mixture, bool is_denoised);

/// Gives each option that is unset its default.
MrfOptions with_defaults(MrfOptions options);

/// The rule of the first sweep.
SweepRule first_sweep_rule(const Grid& grid, const MrfOptions& options);

struct SweepRecord {
  double temperature;
  /// The proportion of the voxels inside.
  double changed;
  /// In nats, after the sweep and under its classes.
  double energy;
};

/// It is told the sweeps that are done, and about how many there will be.
using OnSweep = std::function<void(int, int)>;

struct Annealing {
  Outcome outcome;
  std::vector<SweepRecord> sweeps;
};

/// Sweeps until the labels have converged. Unless they are kept, the classes are estimated again
/// after each sweep.
Annealing anneal(VoxelPasses& voxels, Mixture& mixture, const MrfOptions& options,
                 bool keeps_classes, const OnSweep& on_sweep);

}  // namespace voxseg
