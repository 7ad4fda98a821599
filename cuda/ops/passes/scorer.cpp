#include "cuda/ops/passes/scorer.hpp"

#include <algorithm>

#include "core/ops/passes/passes.hpp"

namespace voxseg::cuda {

Scorer::Scorer(const Slab& slab, const Costs& costs) : slab_(slab), shape_{costs, {}, {}, 0, 0} {
  // A group's sums fit a block's shared memory, and its costs are a short wait.
  constexpr std::uint32_t kGroupValues = 2304;
  const TermTable& terms = costs.terms;
  shape_.group_classes = std::min(kGroupValues / terms.stride(), terms.classes);
  shape_.groups = narrow(divide_up(terms.classes, shape_.group_classes));
  const std::size_t site_bytes = sizeof(float) * (terms.classes + 1);
  const std::size_t sites =
      std::min(std::min(slab.spare_bytes, kMostScoreBytes) / site_bytes, slab.patch.plane);
  const std::size_t room = std::max<std::size_t>(sites / kBlockThreads, 1) * kBlockThreads;
  shape_.scores = {slab.scratch<float>(room * (terms.classes + 1)), narrow(room)};
}

Load Scorer::load(const Lattice& lattice, Cost more) const {
  // Each batch takes a few launches.
  constexpr std::size_t kMostBatches = 16;
  const TermTable& terms = shape_.terms;
  const Cost cost{more.occupied + terms.classes * (30 + 5.0 * terms.stride()) +
                      shape_.groups * (80 + 30.0 * terms.channels),
                  more.empty + 80.0 * shape_.groups};
  const std::size_t blocks = divide_up(launcher_of(slab_).gpu().multiprocessors(), shape_.groups);
  Load load = load_of(slab_, lattice, cost,
                      std::min<std::size_t>(blocks * kBlockThreads, shape_.scores.room));
  load.most_units = kMostBatches * shape_.scores.room;
  return load;
}

void Scorer::for_batches(const Lattice& lattice, Range units,
                         const std::function<void(const ScoredBatch&)>& use) const {
  ScoredBatch batch = shape_;
  for (std::size_t first = units.begin; first < units.end; first += batch.scores.room) {
    batch.sites = sites_of(slab_, lattice, {first, std::min(first + batch.scores.room, units.end)});
    use(batch);
  }
}

std::size_t Scorer::grouped_blocks(const AnyKernel& kernel, const ScoredBatch& batch) const {
  const std::size_t threads =
      divide_up(batch.sites.count, kBlockThreads) * kBlockThreads * batch.groups;
  return divide_up(blocks_for(slab_, kernel, threads), batch.groups) * batch.groups;
}

void Scorer::score(Chunk& chunk, const ScoredBatch& batch, bool is_distance) const {
  const auto kernel = score_kernel(batch.terms);
  chunk.add(kernel, grouped_blocks(kernel, batch), ScoreArguments{batch, is_distance});
}

}  // namespace voxseg::cuda
