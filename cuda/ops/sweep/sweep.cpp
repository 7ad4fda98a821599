// Chooses a sweep's kernel, and cuts the sweep into stages: strips of rows for the tuned kernels,
// and parity classes for the general one.
#include "core/ops/sweep/sweep.hpp"

#include <bit>

#include "cuda/ops/passes/arguments.hpp"
#include "cuda/ops/passes/scorer.hpp"
#include "cuda/ops/sweep/kernels.hpp"

namespace voxseg::cuda {
namespace {

/// A launch cannot end within a strip, whose segments a warp takes one after another.
constexpr std::size_t kMostStripSegments = 32;

bool has_tuned_kernel(const Sweep& sweep, std::size_t pitch) {
  const TermTable& terms = sweep.terms;
  // A job with priors holds its samples as floats.
  if (sweep.priors != nullptr && !sweep.samples.samples.is_float) return false;
  if (pitch > kMostStripSegments * kSegmentVoxels) return false;
  return proposes(sweep.rule.optimizer)
             ? terms.channels <= kMostFastChannels
             : terms.channels == 1 && terms.classes <= kMostWeighedClasses;
}

/// The longest that still gives every group of lanes on the GPU several strips, so that all finish
/// at about the same time.
std::size_t period_for(const Slab& slab, std::size_t resident_strips) {
  constexpr std::size_t kStripsEach = 4;
  constexpr std::size_t kLongest = 16;
  const std::size_t segments = divide_up(slab.patch.pitch, kSegmentVoxels);
  const std::size_t rows = std::min(slab.own.rows() / 2 / (kStripsEach * resident_strips),
                                    kMostStripSegments / segments);
  return std::clamp<std::size_t>(std::bit_floor(rows), 2, kLongest);
}

/// A unit is a strip.
Load load_of_strips(const Slab& slab, const Strips& strips, Cost cost, std::size_t least_strips) {
  const auto row_of = [&slab, strips](std::size_t strip) {
    return (strips.first_z + 2 * (strip / strips.per_slice)) * slab.extent.y + strips.first_y +
           strips.period * (strip % strips.per_slice);
  };
  // A warp's lanes are all busy however short its rows.
  const std::size_t width = std::bit_ceil(slab.patch.pitch);
  return {
      strips.count(), least_strips, std::size_t{1} << 26, [=, &slab](Range some) {
        const Range rows{row_of(some.begin),
                         std::min(row_of(some.end - 1) + strips.rows_each, slab.extent.rows())};
        return steps_of({rows, width, some.size() * strips.rows_each * width}, cost, slab.domain);
      }};
}

Cost tuned_cost(const Sweep& sweep) {
  const Optimizer optimizer = sweep.rule.optimizer;
  const unsigned classes = sweep.terms.classes;
  const bool has_priors = sweep.priors != nullptr;
  if (!proposes(optimizer))
    return {40 + classes * ((optimizer == Optimizer::icm ? 25.0 : 50.0) + (has_priors ? 15 : 0)),
            20};
  // At worst each of a move's two priors brings a sector of 32 bytes.
  const double priors = has_priors ? 60 + 8.0 * std::min(classes, 32U) : 0;
  return {(sweep.terms.channels == 1 ? 100 : 400) + priors, 20};
}

void sweep_strips(const Sweep& sweep, const Slab& slab) {
  Launcher& launcher = launcher_of(slab);
  GpuContext& gpu = launcher.gpu();
  const TermTable& terms = sweep.terms;
  const Patch& patch = slab.patch;
  const bool is_proposing = proposes(sweep.rule.optimizer);
  const bool is_all_inside = patch.pitch == slab.extent.x && slab.domain != nullptr &&
                             slab.domain->inside_voxels() == slab.extent.voxels();
  const auto kernel = is_proposing ? proposing_kernel(sweep, patch.pitch, is_all_inside)
                                   : weighing_kernel(sweep.rule.optimizer, sweep);
  const std::uint32_t row_lanes = std::min(std::bit_ceil(patch.pitch / kCellVoxels), kWarpLanes);
  const bool has_quick_way =
      is_proposing && terms.channels == 1 && terms.classes <= kMostNibbleClasses;
  const float prior_unit = sweep.priors != nullptr ? sweep.prior_unit : 0;
  SweepArguments arguments{pass_arguments(sweep, sweep.labels, terms.channels > 1, slab),
                           sweep.beliefs,
                           patch.pitch,
                           narrow(patch.size.y),
                           narrow(patch.size.z),
                           narrow(patch.corner.y),
                           narrow(patch.corner.z),
                           {},
                           0,
                           0,
                           launcher.tickets(),
                           narrow(std::countr_zero(row_lanes)),
                           sweep.rule,
                           has_quick_way
                               ? quick_rule(sweep.rule, terms, sweep.samples.windows[0], prior_unit)
                               : QuickRule{},
                           {}};
  for (unsigned round = 0; round < kPhiloxRounds; ++round)
    arguments.keys[round] = round_key(sweep.rule.seed, round);

  const std::size_t block_strips = kBlockThreads / row_lanes;
  const std::size_t resident_blocks = gpu.resident_blocks(kernel);
  const std::size_t suited =
      gpu.options().strip_period.value_or(period_for(slab, resident_blocks * block_strips));
  const std::vector<Strips> stages =
      strips_of(slab.own, sweep.colours, sweep.colours.size() == 1 ? 2 : suited);
  std::vector<Load> loads;
  loads.reserve(stages.size());
  for (const Strips& strips : stages)
    loads.push_back(
        load_of_strips(slab, strips, tuned_cost(sweep), gpu.multiprocessors() * block_strips));
  const StagedLoad staged(std::move(loads));
  launcher.run(kernel, staged.whole(), [&](Chunk& chunk, Range units) {
    staged.for_stages(units, [&](std::size_t stage, Range some) {
      Strips& strips = arguments.strips = stages[stage];
      strips.first_y -= arguments.slab_y;
      strips.first_z += narrow(2 * (some.begin / strips.per_slice)) - arguments.slab_z;
      arguments.first_strip = narrow(some.begin % strips.per_slice);
      arguments.end_strip = narrow(arguments.first_strip + some.size());
      chunk.add(kernel, std::min(divide_up(some.size(), block_strips), resident_blocks), arguments);
    });
  });
}

void sweep_parities(const Sweep& sweep, const Slab& slab) {
  Launcher& launcher = launcher_of(slab);
  Costs costs = sweep;
  costs.terms = slab.send(sweep.terms);
  const TermTable& terms = costs.terms;
  const Optimizer optimizer = sweep.rule.optimizer;
  std::optional<Scorer> scorer;
  if (!proposes(optimizer)) scorer.emplace(slab, costs);
  // Each lane may read another class's terms.
  const double proposal = 2.0 * terms.stride() * (5 + 1.5 * std::min(terms.classes, kWarpLanes));
  const double weighing = terms.classes * (optimizer == Optimizer::mean_field ? 400.0 : 150.0);
  const Cost cost{600 + (scorer ? weighing : proposal + 40.0 * terms.channels), 100};

  std::vector<Lattice> lattices;
  std::vector<Load> loads;
  for (auto parity = static_cast<int>(2 * sweep.colours.begin);
       parity < static_cast<int>(2 * sweep.colours.end); ++parity) {
    const Lattice& lattice =
        lattices.emplace_back(own_lattice(slab, 2, {parity % 2, parity / 2 % 2, parity / 4}));
    loads.push_back(
        scorer ? scorer->load(lattice, cost)
               : load_of(slab, lattice, cost, launcher.gpu().multiprocessors() * kBlockThreads));
  }
  const auto kernel = general_sweep_kernel(optimizer, terms);
  const StagedLoad staged(std::move(loads));
  launcher.run(kernel, staged.whole(), [&](Chunk& chunk, Range units) {
    const auto update = [&](const ScoredBatch& batch) {
      if (scorer) scorer->score(chunk, batch);
      chunk.add(kernel, blocks_for(slab, kernel, batch.sites.count),
                ParityArguments{batch, sweep.rule, sweep.labels, sweep.beliefs, counters_of(slab)});
    };
    staged.for_stages(units, [&](std::size_t stage, Range some) {
      if (scorer) return scorer->for_batches(lattices[stage], some, update);
      update({costs, sites_of(slab, lattices[stage], some), {}, 0, 0});
    });
  });
}

}  // namespace
}  // namespace voxseg::cuda

void voxseg::on_gpu(const Sweep& sweep, const Slab& slab) {
  cuda::has_tuned_kernel(sweep, slab.patch.pitch) ? cuda::sweep_strips(sweep, slab)
                                                  : cuda::sweep_parities(sweep, slab);
}
