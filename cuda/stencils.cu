// Stencils on the GPU. A thread takes a voxel, and reads its neighbours through the cache. Per
// voxel it moves a label, 4 bytes a channel in, and 1 or 4 bytes a result out. Copying these to the
// GPU and back takes longer than any of the kernels.
#include "cuda/warp.cuh"

namespace voxseg::cuda {
namespace {

template <class Own>
__global__ void __launch_bounds__(kBlockThreads)
    apply_stencil(const __grid_constant__ StencilArguments<Own> arguments) {
  await_previous_kernel();
  const Patch& patch = arguments.patch;
  for (std::uint64_t voxel = arguments.first_voxel + blockIdx.x * kBlockThreads + threadIdx.x;
       voxel < arguments.end_voxel; voxel += gridDim.x * kBlockThreads) {
    const std::uint64_t row = voxel / patch.size.x;
    const Site site{static_cast<std::int32_t>(voxel % patch.size.x),
                    static_cast<std::int32_t>(row % arguments.own_height),
                    static_cast<std::int32_t>(row / arguments.own_height)};
    arguments.stencil(patch, site + arguments.own_corner);
  }
}

}  // namespace

template <class Own>
Kernel<StencilArguments<Own>> stencil_kernel() {
  return {"a stencil", reinterpret_cast<const void*>(apply_stencil<Own>)};
}

template Kernel<StencilArguments<Denoise>> stencil_kernel();
template Kernel<StencilArguments<ApplyBias>> stencil_kernel();
template Kernel<StencilArguments<Posterior>> stencil_kernel();
template Kernel<StencilArguments<Fractions>> stencil_kernel();
template Kernel<StencilArguments<FindLayers>> stencil_kernel();
template Kernel<StencilArguments<DissolveRims>> stencil_kernel();

}  // namespace voxseg::cuda
