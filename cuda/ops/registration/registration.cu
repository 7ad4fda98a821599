#include "core/ops/registration/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg::cuda {
namespace {

/// There are few runs, and a point waits long for the atlas. So a warp takes a run: first each lane
/// a point, and then each lane some of the sums, in the order of the points.
__global__ void __launch_bounds__(kBlockThreads)
    score_runs(const VOXSEG_GRID_CONSTANT With<ItemsArguments, ScoreAffines> arguments) {
  static_assert(ScoreAffines::kRunPoints == kWarpLanes);
  using Terms = Point<ScoreAffines::kHistograms>;
  __shared__ Terms all_terms[kBlockWarps][kWarpLanes];
  auto& terms = all_terms[threadIdx.x / kWarpLanes];
  const unsigned lane = threadIdx.x % kWarpLanes;
  const Tally tally{arguments.counters};
  const auto runs = static_cast<std::uint32_t>(arguments.end - arguments.begin);
  for_own<kWarpLanes>(runs, [&](std::uint32_t index) {
    const std::uint64_t item = arguments.begin + index;
    Terms own{};
    arguments.op.add_points(item, lane, lane + 1, own, tally);
    __syncwarp();
    terms[lane] = own;
    __syncwarp();
    for (unsigned i = lane; i < ScoreAffines::kHistograms; i += kWarpLanes) {
      float sum = 0;
      for (const Terms& point : terms) sum += point.at[i];
      tally(arguments.op.first_counter(item) + i, tallied(sum));
    }
  });
}

}  // namespace
}  // namespace voxseg::cuda

namespace voxseg {

void on_gpu(const ScoreAffines& op, const Slab& slab) {
  cuda::run_items(op, slab, cuda::score_runs, cuda::kWarpLanes);
}

template void on_gpu(const ScoreAgainstImage&, const Slab&);
template void on_gpu(const LatticeEStep&, const Slab&);
template void on_gpu(const CountZone&, const Slab&);
template void on_gpu(const MatchImage&, const Slab&);

}  // namespace voxseg
