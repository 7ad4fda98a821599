#pragma once

#include "cuda/ops/loads.hpp"
#include "cuda/ops/passes/scores.hpp"

namespace voxseg::cuda {

/// Plans and launches the kernel of cuda/ops/passes/scores.hpp, for those that use its scores.
class Scorer {
 public:
  /// The costs' terms are in GPU memory.
  Scorer(const Slab& slab, const Costs& costs);

  /// `more` is what the user's own kernels cost.
  [[nodiscard]] Load load(const Lattice& lattice, Cost more) const;

  /// Calls `use` for each batch of the sites that the scratch memory holds.
  void for_batches(const Lattice& lattice, Range units,
                   const std::function<void(const ScoredBatch&)>& use) const;

  void score(Chunk& chunk, const ScoredBatch& batch, bool is_distance = false) const;

  /// For a kernel that takes the classes in groups.
  [[nodiscard]] std::size_t grouped_blocks(const AnyKernel& kernel, const ScoredBatch& batch) const;

  [[nodiscard]] std::uint32_t group_classes() const { return shape_.group_classes; }

 private:
  const Slab& slab_;
  ScoredBatch shape_;
};

}  // namespace voxseg::cuda
