#include "cuda/ops/passes/scorer.hpp"
#include "cuda/ops/posteriors/kernels.hpp"

namespace voxseg {

void on_gpu(const Posteriors& op, const Slab& slab) {
  using namespace cuda;
  const Scorer scorer(slab, op);
  const Lattice lattice = own_lattice(slab);
  const Cost cost{600 + 250.0 * op.terms.classes, 100 + 30.0 * op.terms.classes};
  const auto kernel = posterior_kernel();
  launcher_of(slab).run(kernel, scorer.load(lattice, cost), [&](Chunk& chunk, Range units) {
    scorer.for_batches(lattice, units, [&](const ScoredBatch& batch) {
      scorer.score(chunk, batch);
      chunk.add(kernel, blocks_for(slab, kernel, batch.sites.count),
                PosteriorArguments{op, batch.sites, batch.scores});
    });
  });
}

}  // namespace voxseg
