// A block takes a map. The first thread makes its step, while the other warps take the histograms.
#include "core/ops/affine_steps/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg::cuda {
namespace {

__global__ void __launch_bounds__(kBlockThreads)
    step_maps(const VOXSEG_GRID_CONSTANT With<ItemsArguments, StepAffines> arguments) {
  const StepAffines& op = arguments.op;
  const auto maps = static_cast<std::uint32_t>(arguments.end - arguments.begin);
  for_own<kBlockThreads>(maps, [&](std::uint32_t index) {
    const std::uint64_t map = arguments.begin + index;
    for (std::uint32_t i = threadIdx.x; i < op.margins(); i += kBlockThreads) op.sum_margin(map, i);
    __syncthreads();
    if (threadIdx.x == 0) op.step(map);
    for (std::uint32_t i = threadIdx.x - kWarpLanes; threadIdx.x >= kWarpLanes && i < op.entries();
         i += kBlockThreads - kWarpLanes)
      op.estimate(map, i);
    __syncthreads();
    for (std::uint32_t i = threadIdx.x; i < op.map_counters(); i += kBlockThreads) op.clear(map, i);
  });
}

}  // namespace
}  // namespace voxseg::cuda

void voxseg::on_gpu(const StepAffines& op, const Slab& slab) {
  cuda::run_items(op, slab, cuda::step_maps, cuda::kBlockThreads);
}
