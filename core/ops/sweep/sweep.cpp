#include "core/ops/sweep/sweep.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/sweep/arithmetic.hpp"
#include "core/ops/sweep/rows.hpp"

namespace voxseg {

void on_cpu(const Sweep& sweep, const Slab& slab) {
  const cpu::RowSweep own{cpu::Voxels(sweep, slab.extent, sweep.labels),
                          sweep.terms,
                          sweep.rule,
                          slab.instructions,
                          sweep.beliefs,
                          sweep.histogram};
  const SweepResult result =
      proposes(sweep.rule.optimizer) ? cpu::proposing_sweep(own) : cpu::weighing_sweep(own);
  slab.counters[kChangedCounter] += result.changed;
  slab.counters[kCutCounter] += result.cut;
}

SweepResult sweep(VoxelPasses& voxels, const TermTable& terms, const SweepRule& rule,
                  const Volume<Belief>& beliefs) {
  const Scan& scan = voxels.scan();
  const Footprint footprint =
      voxels.footprint({updates(scan.labels), updates(beliefs)}, 1, kSweepCounters);
  SweepResult result;
  for (const Range colours : colour_phases(scan.queue->slabs_for(footprint), scan.grid.extent)) {
    const auto counts = scan.queue->run(footprint, [&](const Slab& slab) {
      apply(Sweep{voxels.costs(slab, terms), rule, colours, slab[scan.labels], slab[beliefs],
                  voxels.histogram(terms.classes)},
            slab);
    });
    result += {counts[kChangedCounter], counts[kCutCounter]};
  }
  return result;
}

Volume<Belief> beliefs_in(const Scan& scan, std::size_t classes) {
  Volume<Belief> all = scan.make<Belief>(classes);
  for (std::size_t k = 0; k < classes; ++k) {
    const Volume<Belief> beliefs(all.part(k));
    scan.queue->run(scan.footprint({writes(beliefs)}), [&](const Slab& slab) {
      apply(Believe{static_cast<Label>(k + 1), slab[beliefs]}, slab);
    });
  }
  return all;
}

std::int64_t cut_weight(const Scan& scan, NeighbourWeights weights) {
  return scan.queue->run(scan.footprint({}, 1, 1),
                         [&](const Slab& slab) { apply(WeighCut{weights}, slab); })[0];
}

}  // namespace voxseg
