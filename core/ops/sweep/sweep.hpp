#pragma once

#include "core/math/site_update.hpp"
#include "core/ops/passes/passes.hpp"

namespace voxseg {

struct SweepResult {
  /// Voxels that took another label.
  std::int64_t changed = 0;
  /// By how much `cut_weight` has grown.
  std::int64_t cut = 0;

  SweepResult& operator+=(const SweepResult& other) {
    changed += other.changed;
    cut += other.cut;
    return *this;
  }
  bool operator==(const SweepResult&) const = default;
};

/// One update of every voxel. Mean field needs a volume of beliefs for each class.
SweepResult sweep(VoxelPasses& voxels, const TermTable& terms, const SweepRule& rule,
                  const Volume<Belief>& beliefs = {});

/// Each voxel is certain of its label.
Volume<Belief> beliefs_in(const Scan& scan, std::size_t classes);

/// The summed weight of the pairs of neighbours that are inside and have unequal labels.
std::int64_t cut_weight(const Scan& scan, NeighbourWeights weights);

/// A sweep over some of a slab's row colours. Its table of classes is on the host.
struct Sweep : Costs {
  SweepRule rule;
  Range colours;
  /// The patch's.
  Label* labels;
  Belief* beliefs;
  LabelHistogram* histogram;
};

void on_cpu(const Sweep& sweep, const Slab& slab);
void on_gpu(const Sweep& sweep, const Slab& slab);

}  // namespace voxseg
