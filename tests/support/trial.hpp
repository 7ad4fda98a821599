// Seeded inputs for single passes.
#pragma once

#include <string>
#include <vector>

#include "tests/support/loaded.hpp"
#include "tests/support/volumes.hpp"

namespace voxseg::test {

inline constexpr std::array<Optimizer, 5> kAllOptimizers{
    Optimizer::metropolis, Optimizer::mmd, Optimizer::gibbs, Optimizer::icm, Optimizer::mean_field};

struct TrialKind {
  Extent extent;
  int classes = 3;
  Storage storage = Storage::floats;
  int neighbors = 26;
  Optimizer optimizer = Optimizer::metropolis;
  std::size_t channels = 1;
  bool is_full = false;
  bool has_priors = false;
};

std::string describe(const TrialKind& kind);

/// Sizes that end inside a word, a cell, a block and a segment, or have an axis of one voxel, with
/// the numbers of classes and channels on either side of each switch between kernels.
std::vector<TrialKind> awkward_trials();

/// A volume with everything that a pass must cope with: overlapping classes, random labels, voxels
/// and whole stretches that are outside, samples beyond the windows, and uneven spacing.
struct Trial {
  explicit Trial(const TrialKind& kind);

  Voxels voxels();

  Image image;
  Window window;
  ClassTerms terms;
  SweepRule rule;
  std::vector<Belief> beliefs;
  std::vector<PriorCode> priors;
};

/// Samples, each drawn from one of a model's overlapping classes, whose labels are 1 to its size.
struct Draws {
  Model model;
  Image image;
};

/// Every other class is `remoteness` standard deviations from 0.
Draws make_draws(std::size_t voxels, std::size_t classes, std::size_t channels, bool is_full,
                 double remoteness = 0);

}  // namespace voxseg::test
