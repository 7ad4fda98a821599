// The general way to weigh every class at every voxel, for any channels, classes and priors.
//
// With 255 full classes in 64 channels a voxel takes half a million steps, which one thread could
// not do within a launch's budget. So one kernel spreads the classes over many blocks, and leaves
// their scores in scratch memory for the next.
#pragma once

#include "core/ops/passes/arithmetic.hpp"
#include "cuda/ops/sites.hpp"

namespace voxseg::cuda {

/// For each class and each of a batch of sites. Those of voxels that are outside hold anything.
struct Scores {
  float* values;
  /// From one class to the next.
  std::uint32_t room;

  struct OfSite {
    float* first;
    std::uint32_t room;
    VOXSEG_HOST_DEVICE float& operator[](std::uint32_t k) const {
      return first[std::size_t{k} * room];
    }
  };
  [[nodiscard]] VOXSEG_HOST_DEVICE OfSite of(std::uint32_t site) const {
    return {values + site, room};
  }
};

/// Its `terms` are in GPU memory.
struct ScoredBatch : Costs {
  Sites sites;
  Scores scores;
  /// The classes that one block takes. The groups take turns among the blocks.
  std::uint32_t group_classes;
  std::uint32_t groups;
};

struct ScoreArguments : ScoredBatch {
  /// The squared distances of k-means, in place of the costs.
  bool is_distance;
};

Kernel<ScoreArguments> score_kernel(const TermTable& terms);

struct GeneralArguments : ScoredBatch {
  PassKind pass;
  Label* labels;
  Counter* counters;
};

/// From the scores, the first labels a voxel, or leaves its verdict after the last class's score:
/// in EM what turns its densities into shares, and else its label; 0 if it does not count. The
/// second adds it to the classes' sums.
Kernel<GeneralArguments> verdict_kernel();
Kernel<GeneralArguments> general_sums_kernel(const TermTable& terms, std::uint32_t group_classes);

}  // namespace voxseg::cuda
