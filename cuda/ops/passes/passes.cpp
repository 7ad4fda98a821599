// Chooses a pass's kernels.
#include "core/ops/passes/passes.hpp"

#include "cuda/ops/passes/arguments.hpp"
#include "cuda/ops/passes/scorer.hpp"

namespace voxseg::cuda {
namespace {

/// A tuned kernel over tiles.
struct Choice {
  Kernel<TileArguments> kernel;
  /// That a block takes at a time.
  std::size_t block_voxels;
  /// For each class at a voxel.
  double steps;
};

std::optional<Choice> choose(const Pass& pass, std::size_t most_shared_bytes) {
  const TermTable& terms = pass.terms;
  const bool is_mixture = pass.kind == PassKind::mixture_moments;
  const double stride = terms.stride();
  if (terms.channels > kMostFastChannels) {
    const bool is_kmeans = pass.kind == PassKind::nearest_moments;
    if (terms.channels > kMostSteppedChannels || (is_kmeans && terms.is_full)) return std::nullopt;
    const SteppedKernel stepped =
        terms.is_full ? many_full_kernel(terms, most_shared_bytes) : many_diagonal_kernel(terms);
    const Choice choice = is_kmeans ? Choice{many_channels_kmeans_kernel(terms), kTileVoxels, 60}
                                    : Choice{stepped.kernel, stepped.block_voxels,
                                             100 + (is_mixture ? 8 : 4) * stride};
    return choice.kernel.shared_bytes < most_shared_bytes ? std::optional(choice) : std::nullopt;
  }
  const bool has_priors = pass.priors != nullptr && (is_mixture || pass.kind == PassKind::assign);
  if (has_priors && (is_mixture || terms.channels > 1)) return std::nullopt;
  constexpr std::size_t kVoxels = std::size_t{kBlockWarps} * kTileVoxels;
  const bool is_float = pass.samples.samples.is_float;
  if (terms.channels == 1) {
    return is_mixture ? Choice{mixture_kernel(is_float, terms.classes), kVoxels, 30}
                      : Choice{hard_kernel(pass.kind, is_float, terms.classes, has_priors), kVoxels,
                               has_priors ? 20.0 : 10.0};
  }
  if (terms.classes > kMostFastClasses) return std::nullopt;
  return Choice{few_channels_kernel(pass.kind, terms), kVoxels, is_mixture ? 150.0 : 80.0};
}

void run_tiles(const Pass& pass, const Choice& choice, const Slab& slab) {
  Launcher& launcher = launcher_of(slab);
  const TermTable& terms = pass.terms;
  TileArguments arguments{pass_arguments(pass, pass.labels, terms.channels > 1, slab),
                          pass.kind,
                          plain_terms(terms, pass.samples.windows[0]),
                          0,
                          0,
                          narrow(choice.block_voxels)};
  const double loads = 10 + 20.0 * terms.channels;
  const Load load =
      load_of_tiles(slab, {loads + terms.classes * choice.steps, loads},
                    launcher.gpu().multiprocessors() * choice.block_voxels / kTileVoxels);
  launcher.run(choice.kernel, load, [&](Chunk& chunk, Range tiles) {
    arguments.first_tile = tiles.begin;
    arguments.end_tile = tiles.end;
    const std::size_t blocks = divide_up(tiles.size() * kTileVoxels, choice.block_voxels);
    chunk.add(choice.kernel, blocks_for(slab, choice.kernel, blocks * kBlockThreads), arguments);
  });
}

void run_general(const Pass& pass, const Slab& slab) {
  Costs costs = pass;
  costs.terms = slab.send(pass.terms);
  const TermTable& terms = costs.terms;
  const Scorer scorer(slab, costs);
  const bool sums = pass.kind != PassKind::assign;
  const auto sums_kernel = general_sums_kernel(terms, scorer.group_classes());
  // A warp adds up each class that one of its voxels has a share in.
  const double summed =
      pass.kind == PassKind::mixture_moments ? terms.classes : std::min(terms.classes, kWarpLanes);
  const Cost cost{200 + 30.0 * terms.channels + 80.0 * terms.classes +
                      (sums ? 20 * summed * terms.stride() : 0),
                  150 + 20.0 * terms.classes};
  const Lattice lattice = own_lattice(slab);
  launcher_of(slab).run(sums_kernel, scorer.load(lattice, cost), [&](Chunk& chunk, Range units) {
    scorer.for_batches(lattice, units, [&](const ScoredBatch& batch) {
      const GeneralArguments arguments{batch, pass.kind, pass.labels, counters_of(slab)};
      if (pass.kind != PassKind::label_moments)
        scorer.score(chunk, batch, pass.kind == PassKind::nearest_moments);
      chunk.add(verdict_kernel(), blocks_for(slab, verdict_kernel(), batch.sites.count), arguments);
      if (sums) chunk.add(sums_kernel, scorer.grouped_blocks(sums_kernel, batch), arguments);
    });
  });
}

}  // namespace
}  // namespace voxseg::cuda

void voxseg::on_gpu(const Pass& pass, const Slab& slab) {
  const auto choice = cuda::choose(pass, cuda::launcher_of(slab).gpu().most_shared_bytes());
  choice ? cuda::run_tiles(pass, *choice, slab) : cuda::run_general(pass, slab);
}
