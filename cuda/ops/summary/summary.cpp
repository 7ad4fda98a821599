#include "cuda/ops/loads.hpp"
#include "cuda/ops/summary/kernels.hpp"

namespace voxseg {

void on_gpu(const Summarise& op, const Slab& slab) {
  using namespace cuda;
  // Each class in a tile takes a round, in doubles, of which most GPUs do few.
  const Cost cost{100 + 60.0 * std::min(op.classes, kTileVoxels), 100};
  Launcher& launcher = launcher_of(slab);
  const auto kernel = summary_kernel();
  launcher.run(
      kernel, load_of_tiles(slab, cost, launcher.gpu().multiprocessors() * kBlockWarps),
      [&](Chunk& chunk, Range tiles) {
        chunk.add(
            kernel,
            std::min(divide_up(tiles.size(), kBlockWarps), launcher.gpu().resident_blocks(kernel)),
            SummaryArguments{op, tiles.begin, narrow(tiles.size()), counters_of(slab)});
      });
}

}  // namespace voxseg
