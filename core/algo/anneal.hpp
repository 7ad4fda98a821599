#pragma once

#include <cstdint>

#include "core/algo/mixture.hpp"
#include "core/algo/outcome.hpp"
#include "core/backend.hpp"
#include "core/options.hpp"

namespace voxseg {

/// A neighbour's weight is the distance to the nearest neighbour over the distance to it.
NeighbourWeights neighbour_weights(const Grid& grid, int neighbors);

/// Gives each neighbourhood about the same total pull on cubic voxels.
double default_beta(int neighbors);

/// The rule of the first sweep.
SweepRule first_sweep_rule(const Grid& grid, const MrfOptions& options);

/// Metropolis annealing of the back end's labels, re-estimating the classes after each sweep.
/// It stops once the field is cold and only a tiny share of the voxels still changes.
Outcome anneal(Backend& backend, Mixture& mixture, const Grid& grid, std::uint64_t inside_voxels,
               const MrfOptions& options);

}  // namespace voxseg
