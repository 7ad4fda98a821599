#include "core/ops/histogram/arithmetic.hpp"
#include "cuda/ops/histogram/kernels.hpp"
#include "cuda/ops/loads.hpp"

namespace voxseg {

void on_gpu(const CountCodes& op, const Slab& slab) {
  using namespace cuda;
  // At worst, every voxel waits its turn at a counter of the GPU's.
  constexpr Cost kCost{2500, 40};
  // More blocks would only have more counts to hand over.
  constexpr std::size_t kBlocksEach = 4;
  Launcher& launcher = launcher_of(slab);
  const std::size_t multiprocessors = launcher.gpu().multiprocessors();
  auto* counts = slab.zeros<Counter>(kAllCodes + 1);
  launcher.run(histogram_kernel(), load_of_tiles(slab, kCost, multiprocessors * kBlockWarps),
               [&](Chunk& chunk, Range tiles) {
                 const std::size_t first = tiles.begin * kTileVoxels;
                 const std::size_t cells = tiles.size() * kTileVoxels / kCellVoxels;
                 chunk.add(histogram_kernel(),
                           std::min(divide_up(cells, kBlockThreads), kBlocksEach * multiprocessors),
                           HistogramArguments{slab.patch.labels + first, op.codes + first,
                                              narrow(cells), counts});
               });
  const std::vector<Counter> found = slab.fetch(counts, slab.fetch(counts + kAllCodes, 1)[0] + 1);
  for (std::size_t code = 0; code < found.size(); ++code)
    op.counts[code] += static_cast<std::int64_t>(found[code]);
}

}  // namespace voxseg
