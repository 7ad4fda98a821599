// Chooses a pass's kernels.
#include "core/ops/passes/passes.hpp"

#include "core/ops/passes/raw_moments.hpp"
#include "cuda/ops/passes/arguments.hpp"
#include "cuda/ops/passes/raw_kernels.hpp"
#include "cuda/ops/passes/scorer.hpp"

namespace voxseg::cuda {
namespace {

/// A tuned kernel over tiles.
template <class Arguments>
struct ChoiceOf {
  Kernel<Arguments> kernel;
  /// That a block takes at a time.
  std::size_t block_voxels;
  /// For each class at a voxel.
  double steps;
  /// Its blocks take bands of rows, empty ones too. They are slow to start, so each stays for the
  /// whole launch.
  bool takes_bands = false;
};
using Choice = ChoiceOf<TileArguments>;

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
  const bool is_float = pass.samples.samples.is_float;
  if (has_priors && (is_mixture || terms.channels > 1 || !is_float)) return std::nullopt;
  constexpr std::size_t kVoxels = std::size_t{kBlockWarps} * kTileVoxels;
  if (terms.channels == 1) {
    return is_mixture ? Choice{mixture_kernel(is_float, terms.classes), kVoxels, 30}
                      : Choice{hard_kernel(pass.kind, is_float, terms.classes, has_priors), kVoxels,
                               has_priors ? 20.0 : 10.0};
  }
  if (terms.classes > kMostFastClasses) return std::nullopt;
  return Choice{few_channels_kernel(pass.kind, terms), kVoxels, is_mixture ? 150.0 : 80.0};
}

std::optional<ChoiceOf<RawArguments>> choose_raw(const TermTable& terms, const GpuContext& gpu) {
  // The tensor cores' product of bytes came with compute capability 7.5.
  if (gpu.architecture() < 75) return std::nullopt;
  const TermTable padded{nullptr, 0, narrow(divide_up(terms.channels, 8) * 8), terms.is_full};
  for (unsigned voxels = kTileVoxels; voxels >= kTileVoxels / kBlockWarps; voxels /= 2) {
    const auto kernel = raw_sums_kernel(terms, voxels);
    if (kernel.shared_bytes < gpu.most_shared_bytes())
      return {{kernel, voxels, 30 + 2.0 * padded.stride(), true}};
  }
  return std::nullopt;
}

/// See RawArguments.
std::size_t group_spacing(std::size_t pitch) {
  // Longer rows would leave many groups beyond the end of a short launch.
  constexpr std::size_t kMostPitch = 1024;
  constexpr std::size_t kGroupVoxels = kTileVoxels / kBlockWarps;
  return pitch > kMostPitch ? kGroupVoxels : divide_up(pitch, kGroupVoxels) * kGroupVoxels;
}

/// `more` is what the kernel's arguments have beyond TileArguments.
template <class Arguments, class... More>
void run_tiles(const Pass& pass, const ChoiceOf<Arguments>& choice, const Slab& slab,
               const More&... more) {
  Launcher& launcher = launcher_of(slab);
  const TermTable& terms = pass.terms;
  const TileArguments common{pass_arguments(pass, pass.labels, terms.channels > 1, slab),
                             pass.kind,
                             plain_terms(terms, pass.samples.windows[0]),
                             0,
                             0,
                             narrow(choice.block_voxels)};
  Arguments arguments{common, more...};
  const double loads = 10 + 20.0 * terms.channels;
  const double steps = loads + terms.classes * choice.steps;
  const Load load =
      load_of_tiles(slab, {steps, choice.takes_bands ? steps : loads},
                    launcher.gpu().multiprocessors() * choice.block_voxels / kTileVoxels);
  // With an odd number, no block stays at one place across the rows, which may be the costliest.
  const std::size_t staying = (launcher.gpu().resident_blocks(choice.kernel) - 1) | 1;
  launcher.run(choice.kernel, load, [&](Chunk& chunk, Range tiles) {
    arguments.first_tile = tiles.begin;
    arguments.end_tile = tiles.end;
    const std::size_t blocks = divide_up(tiles.size() * kTileVoxels, choice.block_voxels);
    chunk.add(choice.kernel,
              choice.takes_bands ? std::min(blocks, staying)
                                 : blocks_for(slab, choice.kernel, blocks * kBlockThreads),
              arguments);
  });
}

void run_general(const Pass& pass, const std::optional<RawSums>& raw, const Slab& slab) {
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
      const auto add_raw = [&](const Kernel<GeneralRawArguments>& kernel) {
        chunk.add(kernel, scorer.grouped_blocks(kernel, batch),
                  GeneralRawArguments{arguments, raw.value()});
      };
      if (raw) {
        add_raw(centred_score_kernel());
      } else if (pass.kind != PassKind::label_moments) {
        scorer.score(chunk, batch, pass.kind == PassKind::nearest_moments);
      }
      chunk.add(verdict_kernel(), blocks_for(slab, verdict_kernel(), batch.sites.count), arguments);
      if (raw) {
        add_raw(general_raw_kernel());
      } else if (sums) {
        chunk.add(sums_kernel, scorer.grouped_blocks(sums_kernel, batch), arguments);
      }
    });
  });
}

void run_raw(Pass pass, const RawSums& raw, const Slab& slab) {
  const std::vector<float> shifted = shifted_terms(raw, pass.terms);
  pass.terms.values = shifted.data();
  const auto choice = choose_raw(pass.terms, launcher_of(slab).gpu());
  choice ? run_tiles(pass, *choice, slab, raw, narrow(group_spacing(slab.patch.pitch)))
         : run_general(pass, raw, slab);
}

}  // namespace
}  // namespace voxseg::cuda

void voxseg::on_gpu(const Pass& pass, const Slab& slab) {
  if (const auto raw = raw_sums_for(pass.kind, pass.terms, pass.samples.windows))
    return cuda::run_raw(pass, *raw, slab);
  const auto choice = cuda::choose(pass, cuda::launcher_of(slab).gpu().most_shared_bytes());
  choice ? cuda::run_tiles(pass, *choice, slab) : cuda::run_general(pass, std::nullopt, slab);
}
