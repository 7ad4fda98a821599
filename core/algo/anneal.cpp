#include "core/algo/anneal.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace voxseg {
namespace {

/// Above this temperature a quiet sweep may be chance, the more so the smaller the volume.
constexpr double kColdTemperature = 0.1;

/// Of the voxels inside. A sweep tries only one of a voxel's other labels, so the share that
/// changed is multiplied by their number, to estimate the share that would like to.
constexpr double kSettledShare = 2e-3;

}  // namespace

NeighbourWeights neighbour_weights(const Grid& grid, int neighbors) {
  // An axis of one voxel has no neighbours, and often a spacing that means nothing.
  const Vector3 spacing = grid.spacing();
  double nearest = std::numeric_limits<double>::max();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (grid.extent.axes()[axis] > 1) nearest = std::min(nearest, spacing[axis]);
  }
  const auto weight = [&](double x, double y, double z, int needs) {
    if (neighbors < needs) return std::uint8_t{0};
    const double ratio = nearest / length({x * spacing[0], y * spacing[1], z * spacing[2]});
    // Ratios such as 1/2 fall on a tie. The nudge settles it, however a format rounded the spacing.
    return static_cast<std::uint8_t>(std::lround(kFullWeight * std::min(ratio, 1.0) + 1e-3));
  };
  return {.x = weight(1, 0, 0, 6),
          .y = weight(0, 1, 0, 6),
          .z = weight(0, 0, 1, 6),
          .xy = weight(1, 1, 0, 18),
          .xz = weight(1, 0, 1, 18),
          .yz = weight(0, 1, 1, 18),
          .xyz = weight(1, 1, 1, 26)};
}

double default_beta(int neighbors) {
  if (neighbors == 6) return 0.6;
  return neighbors == 18 ? 0.25 : 0.2;
}

SweepRule first_sweep_rule(const Grid& grid, const MrfOptions& options) {
  const double beta = options.beta.value_or(default_beta(options.neighbors));
  return {.weights = neighbour_weights(grid, options.neighbors),
          .coupling = static_cast<float>(beta * kLog2E / kFullWeight),
          .temperature = static_cast<float>(options.t0),
          .sweep = 0,
          .seed = options.seed};
}

Outcome anneal(Backend& backend, Mixture& mixture, const Grid& grid, std::uint64_t inside_voxels,
               const MrfOptions& options) {
  const auto other_labels = static_cast<double>(mixture.classes().size() - 1);
  SweepRule rule = first_sweep_rule(grid, options);
  for (int sweep = 1; sweep <= options.max_sweeps; ++sweep) {
    const std::vector<ClassTerm> terms = mixture.density_terms();
    const double changed =
        static_cast<double>(backend.sweep(terms, rule)) / static_cast<double>(inside_voxels);
    if (rule.temperature <= kColdTemperature && changed * other_labels < kSettledShare) {
      return {sweep, true};
    }
    mixture.reestimate(backend.label_moments(terms));
    rule.temperature *= static_cast<float>(options.cooling);
    ++rule.sweep;
  }
  return {options.max_sweeps, false};
}

}  // namespace voxseg
