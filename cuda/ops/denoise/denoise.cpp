#include "cuda/ops/denoise/kernels.hpp"
#include "cuda/ops/loads.hpp"

namespace voxseg {

void on_gpu(const Denoise& op, const Slab& slab) {
  using namespace cuda;
  Launcher& launcher = launcher_of(slab);
  const bool is_held = op.channels <= kMostBrickChannels;
  const auto kernel = is_held ? brick_kernel(op.channels) : denoise_row_kernel();
  const std::size_t rows = is_held ? kBrickRows : 1;
  const std::size_t threads = is_held ? kBlockThreads : kWarpLanes;
  const double per_channel = op.channels;
  const Cost cost = is_held ? Cost{2000 * per_channel - 500, 200 * per_channel}
                            : Cost{8000 + 4000 * per_channel, 100 + 50 * per_channel};

  const Lattice own = own_lattice(slab);
  const auto count = [](std::int32_t voxels, std::size_t each) {
    return static_cast<std::int32_t>(divide_up(voxels, each));
  };
  const Lattice bricks{
      {},
      {count(own.count.x, kDenoisedLanes), count(own.count.y, rows), count(own.count.z, rows)},
      1};
  const std::size_t voxels = rows * rows * kWarpLanes;
  const auto steps = [&](Range some) {
    const auto row_at = [&](std::size_t brick, std::size_t further) {
      const Site place = sites_of(slab, bricks, {brick, brick + 1})[0];
      const std::size_t y = std::min(place.y * rows + further, slab.own.y.size() - 1);
      const std::size_t z = std::min(place.z * rows + further, slab.own.z.size() - 1);
      return slab.own_row(z * slab.own.y.size() + y);
    };
    // Whole layers of bricks, as their rows interleave. One row can make a brick's whole work.
    const std::size_t layer = is_held ? std::size_t{1} * bricks.count.x * bricks.count.y : 1;
    const Range span{row_at(some.begin / layer * layer, 0),
                     row_at(divide_up(some.end, layer) * layer - 1, rows - 1) + 1};
    return steps_of({span, voxels * bricks.count.x, voxels * some.size()}, cost, slab.domain);
  };
  const Load load{std::size_t{1} * bricks.count.x * bricks.count.y * bricks.count.z,
                  launcher.gpu().multiprocessors() * kBlockThreads / threads,
                  kMostLaunchVoxels / threads, steps};
  launcher.run(kernel, load, [&](Chunk& chunk, Range some) {
    chunk.add(kernel, blocks_for(slab, kernel, some.size() * threads),
              DenoiseArguments{sites_of(slab, bricks, some), own, op});
  });
}

}  // namespace voxseg
