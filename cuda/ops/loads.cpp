#include "cuda/ops/loads.hpp"

#include <algorithm>

namespace voxseg::cuda {
namespace {

Load load_of_items(const Launcher& launcher, Cost cost, std::uint64_t items, unsigned threads) {
  return {items, launcher.gpu().multiprocessors() * kBlockThreads / threads,
          kMostLaunchVoxels / threads, [=](Range some) {
            return std::min(cost.occupied * static_cast<double>(some.size()), cost.most_in_all);
          }};
}

void add_items(Chunk& chunk, const Slab& slab, const AnyKernel& kernel, Range some,
               unsigned threads, ItemsArguments& arguments, std::size_t bytes) {
  arguments = {slab.patch, some.begin, some.end, counters_of(slab)};
  chunk.add(kernel, blocks_for(slab, kernel, some.size() * threads), &arguments, bytes);
}

}  // namespace

std::size_t blocks_for(const Slab& slab, const AnyKernel& kernel, std::size_t threads) {
  constexpr std::size_t kWaves = 4;
  return std::min(divide_up(threads, kBlockThreads),
                  kWaves * launcher_of(slab).gpu().resident_blocks(kernel));
}

Lattice own_lattice(const Slab& slab, std::int32_t step, Site parity) {
  const auto along = [step](Range own, std::size_t held, std::int32_t own_parity) {
    const auto begin = static_cast<std::int32_t>(own.begin);
    const std::int32_t first = begin + (begin + own_parity) % step;
    return std::pair(first - static_cast<std::int32_t>(held),
                     (static_cast<std::int32_t>(own.end) - first + step - 1) / step);
  };
  const auto x = along({0, slab.extent.x}, 0, parity.x);
  const auto y = along(slab.own.y, slab.held.y.begin, parity.y);
  const auto z = along(slab.own.z, slab.held.z.begin, parity.z);
  return {{x.first, y.first, z.first}, {x.second, y.second, z.second}, step};
}

Sites sites_of(const Slab& slab, const Lattice& lattice, Range units) {
  const Patch steps{nullptr, lattice.count, {}, 0, 0};
  return {slab.patch, lattice, steps.site_of(units.begin), narrow(units.size())};
}

Load load_of(const Slab& slab, const Lattice& lattice, Cost cost, std::size_t least_units) {
  const auto row_of = [&slab, lattice](std::size_t unit) {
    const Site site = sites_of(slab, lattice, {unit, unit + 1})[0] + slab.patch.corner;
    return static_cast<std::size_t>(site.z) * slab.extent.y + site.y;
  };
  const auto width = static_cast<std::size_t>(lattice.count.x);
  return {width * lattice.count.y * lattice.count.z, least_units, kMostLaunchVoxels,
          [=, &slab](Range units) {
            return steps_of({{row_of(units.begin), row_of(units.end - 1) + 1}, width, units.size()},
                            cost, slab.domain);
          }};
}

Load load_of_tiles(const Slab& slab, Cost cost, std::size_t least_units) {
  const std::size_t pitch = slab.patch.pitch;
  return {slab.patch.plane / kTileVoxels, least_units, kMostLaunchVoxels / kTileVoxels,
          [=, &slab](Range tiles) {
            const std::size_t end =
                std::min(divide_up(tiles.end * kTileVoxels, pitch), slab.own.rows());
            const Range rows{slab.own_row(tiles.begin * kTileVoxels / pitch), slab.own_row(end)};
            return steps_of({rows, pitch, tiles.size() * kTileVoxels}, cost, slab.domain);
          }};
}

namespace {

void run_over_lattice(const Slab& slab, const Lattice& lattice, const AnyKernel& kernel, Cost cost,
                      unsigned threads, SitesArguments& arguments, std::size_t bytes) {
  Launcher& launcher = launcher_of(slab);
  const std::size_t least = launcher.gpu().multiprocessors() * kBlockThreads / threads;
  arguments.counters = counters_of(slab);
  launcher.run(kernel, load_of(slab, lattice, cost, least), [&](Chunk& chunk, Range units) {
    arguments.sites = sites_of(slab, lattice, units);
    chunk.add(kernel, blocks_for(slab, kernel, units.size() * threads), &arguments, bytes);
  });
}

}  // namespace

void run_over_sites(const Slab& slab, const AnyKernel& kernel, Cost cost, unsigned threads,
                    SitesArguments& arguments, std::size_t bytes) {
  run_over_lattice(slab, own_lattice(slab), kernel, cost, threads, arguments, bytes);
}

void run_over_cells(const Slab& slab, const AnyKernel& kernel, Cost cost, SitesArguments& arguments,
                    std::size_t bytes) {
  Lattice cells = own_lattice(slab);
  cells.count.x = static_cast<std::int32_t>(slab.patch.pitch / kCellVoxels);
  run_over_lattice(slab, cells, kernel, {kCellVoxels * cost.occupied, kCellVoxels * cost.empty}, 1,
                   arguments, bytes);
}

void run_over_items(const Slab& slab, const AnyKernel& kernel, Cost cost, std::uint64_t items,
                    unsigned threads, ItemsArguments& arguments, std::size_t bytes) {
  Launcher& launcher = launcher_of(slab);
  launcher.run(kernel, load_of_items(launcher, cost, items, threads),
               [&](Chunk& chunk, Range some) {
                 add_items(chunk, slab, kernel, some, threads, arguments, bytes);
               });
}

void run_over_items(const Slab& slab, const AnyKernel& kernel,
                    const std::vector<ItemsStage>& stages, unsigned threads, std::size_t bytes) {
  Launcher& launcher = launcher_of(slab);
  std::vector<Load> loads;
  loads.reserve(stages.size());
  for (const ItemsStage& stage : stages)
    loads.push_back(load_of_items(launcher, stage.cost, stage.items, threads));
  const StagedLoad staged(std::move(loads));
  launcher.run(kernel, staged.whole(), [&](Chunk& chunk, Range units) {
    staged.for_stages(units, [&](std::size_t stage, Range some) {
      add_items(chunk, slab, kernel, some, threads, *stages[stage].arguments, bytes);
    });
  });
}

}  // namespace voxseg::cuda
